//! Profiles: the cost of each call path, for pprof or as folded stacks.

mod folded;
mod pprof;
mod protos;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wakeline_model::{CallId, Catalog, NameId, PathId, StackId};
use wakeline_summary::{Attribution, Cost, each_event};

pub use folded::export_folded;
pub use pprof::export_pprof;

use crate::frames::Frames;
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

/// Numbers the distinct steps of paths from 0.
struct Steps<'a> {
    catalog: &'a Catalog,
    frames: Frames<'a, Step<'a>>,
    latest: Vec<u32>,
}

impl<'a> Steps<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let frames = Frames::new(catalog, |found| Step {
            function: labels::function(&found),
            file: found.frame.file.as_deref(),
            line: found.frame.line,
        });
        Self {
            catalog,
            frames,
            latest: Vec::new(),
        }
    }

    fn add_name(&mut self, function: Cow<'a, str>) {
        self.latest.push(self.frames.number(Step {
            function,
            file: None,
            line: None,
        }));
    }

    /// Innermost first, from the call itself.
    fn of(&mut self, path: CallPath) -> &[u32] {
        let catalog = self.catalog;
        self.latest.clear();
        self.add_name(catalog.calls[path.call.index()].name.as_str().into());
        match path.callers {
            Callers::File(file) => self.add_name(labels::text(&catalog.paths[file.index()])),
            Callers::Stack(stack) => self.frames.of_stack(stack, &mut self.latest),
        }
        &self.latest
    }

    /// Those so far, by number.
    fn all(&self) -> impl Iterator<Item = &Step<'a>> {
        self.frames.values.iter()
    }
}

fn sum_paths(request: &Request<'_>) -> (Vec<(CallPath, Cost)>, Exported) {
    let attribution = Attribution::of(request.source);
    let (mut costs, mut exported) = (FxHashMap::<_, Cost>::default(), Exported::default());
    let gaps = each_event(request.source, request.filter, request.progress, |event| {
        let stack = event.stack.filter(|_| request.stacks);
        let path = CallPath {
            callers: stack.map_or(Callers::File(event.path), Callers::Stack),
            call: event.call,
            span: event.span,
        };
        costs.entry(path).or_default().add(&attribution.cost(event));
        exported.records += 1;
    });
    exported.add_gaps(gaps);
    let mut costs: Vec<_> = costs.into_iter().collect();
    costs.sort_unstable_by_key(|&(path, _)| path);
    (costs, exported)
}
