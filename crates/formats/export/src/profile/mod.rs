//! Profiles: the cost of each call path, for pprof or as folded stacks.

mod folded;
mod pprof;
mod protos;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wakeline_model::{CallId, Catalog, NameId, PathId, StackId};
use wakeline_summary::{Attribution, Cost};

pub use folded::export_folded;
pub use pprof::export_pprof;

use crate::{Exported, Request, labels};

/// What is above a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Callers {
    Stack(StackId),
    /// For a call without a stack.
    File(PathId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct CallPath {
    callers: Callers,
    call: CallId,
    span: Option<NameId>,
}

/// One frame of a path.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Step<'a> {
    function: Cow<'a, str>,
    file: Option<&'a str>,
    line: Option<u32>,
}

impl CallPath {
    /// Innermost first, from the call itself.
    fn steps(self, catalog: &Catalog) -> Vec<Step<'_>> {
        let named = |function| Step {
            function,
            file: None,
            line: None,
        };
        let mut steps = vec![named(catalog.calls[self.call.index()].name.as_str().into())];
        match self.callers {
            Callers::File(path) => steps.push(named(labels::text(&catalog.paths[path.index()]))),
            Callers::Stack(stack) => {
                steps.extend(catalog.frames_with_cut(stack).map(|found| Step {
                    function: labels::function(&found),
                    file: found.frame.file.as_deref(),
                    line: found.frame.line,
                }))
            }
        }
        steps
    }
}

fn sum_paths(request: &Request<'_>) -> (Vec<(CallPath, Cost)>, Exported) {
    let attribution = Attribution::of(request.source);
    let (mut costs, mut exported) = (FxHashMap::<_, Cost>::default(), Exported::default());
    let mut events = request.events();
    for event in &mut events {
        let stack = event.stack.filter(|_| request.stacks);
        let path = CallPath {
            callers: stack.map_or(Callers::File(event.path), Callers::Stack),
            call: event.call,
            span: event.span,
        };
        costs
            .entry(path)
            .or_default()
            .add(&attribution.cost(&event));
        exported.records += 1;
    }
    exported.add_gaps(events.gaps());
    let mut costs: Vec<_> = costs.into_iter().collect();
    costs.sort_unstable_by_key(|&(path, _)| path);
    (costs, exported)
}
