//! An installed Python package that was run as the program, by `python -m` or through an entry
//! point, is the user's.
//!
//! That is decided for each stack, and never for one that has a line of the user's already. So a
//! launcher, which is run in the same way, cannot take the site from the script that it runs.

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Catalog, Language, Location, LocationId, Origin, Stack};

use super::split_at_packages;

/// Packages that are run in order to run other code. Any other launcher differs only in that its
/// own I/O, which no user's line is part of, is shown as the user's.
const LAUNCHERS: &str = "accelerate coverage debugpy deepspeed ipykernel ipykernel_launcher IPython \
    jupyter_core mpi4py nbclient nbconvert papermill pip pkg_resources pytest setuptools torch";

/// What a Python frame says about who runs whom.
#[derive(Clone, Copy)]
struct Step<'a> {
    file: &'a str,
    origin: Origin,
    /// The top-level package or module, if it is an installed one.
    package: Option<&'a str>,
    /// Whether it runs a file from the top.
    is_body: bool,
    is_importing: bool,
}

impl<'a> Step<'a> {
    fn of(location: &'a Location) -> Option<Self> {
        let frame = (location.frames.first()).filter(|it| it.language == Language::Python)?;
        let (file, function) = (frame.file.as_deref()?, frame.function.as_deref()?);
        Some(Self {
            file,
            origin: frame.origin,
            package: split_at_packages(file).and_then(|(_, rest)| rest.split(['/', '.']).next()),
            is_body: function == "<module>" && !file.starts_with('<'),
            is_importing: file.starts_with("<frozen importlib")
                || function.ends_with("exec_module"),
        })
    }
}

/// One stack's Python frames, outermost first.
struct Callers<'a>(Vec<Step<'a>>);

impl<'a> Callers<'a> {
    fn of(stack: &Stack, steps: &[Option<Step<'a>>]) -> Self {
        let callers = (stack.locations.iter().rev()).filter_map(|id| steps[id.index()]);
        let mut callers = Vec::from_iter(callers);
        // The `-c` script that starts a worker is `multiprocessing`'s own.
        if let [first, second, ..] = callers[..]
            && first.file == "<string>"
            && second.file.contains("/multiprocessing/")
        {
            callers.remove(0);
        }
        Self(callers)
    }

    fn first_of_user(&self) -> Option<usize> {
        self.0.iter().position(|it| it.origin == Origin::User)
    }

    /// The package of the innermost file that is run without being imported, and its first frame.
    fn program(&self) -> Option<(usize, &'a str)> {
        let is_run = |at: &usize| self.0[*at].is_body && (*at == 0 || !self.0[at - 1].is_importing);
        let run = (0..self.0.len()).rfind(is_run)?;
        // Outside a package, only an entry point's script is installed. It calls its package.
        let is_entry_point = self.0[run].origin == Origin::Installed;
        let end = if is_entry_point {
            self.0.len()
        } else {
            run + 1
        };
        let (at, package) = (run..end).find_map(|at| Some((at, self.0[at].package?)))?;
        let is_launcher = package.starts_with('_') || LAUNCHERS.split(' ').any(|it| it == package);
        (!is_launcher).then_some((at, package))
    }

    fn packages_from(&self, at: usize) -> impl Iterator<Item = &'a str> {
        self.0[at..].iter().filter_map(|it| it.package)
    }
}

pub(super) fn settle(catalog: &mut Catalog) {
    // A location can be the user's on one stack and a library's on another, so it is copied.
    let mut copies = FxHashMap::default();
    for (stack, depth) in frames_of_programs(catalog) {
        let id = &mut catalog.stacks[stack].locations[depth];
        *id = *copies.entry(*id).or_insert_with(|| {
            let mut copy = catalog.locations[id.index()].clone();
            copy.frames[0].origin = Origin::User;
            catalog.locations.push(copy);
            LocationId(catalog.locations.len() as u32 - 1)
        });
    }
}

/// Each stack and depth at which a package is the program.
fn frames_of_programs(catalog: &Catalog) -> Vec<(usize, usize)> {
    let steps = Vec::from_iter(catalog.locations.iter().map(Step::of));
    if steps.iter().flatten().all(|it| it.package.is_none()) {
        return Vec::new();
    }
    let stacks = || catalog.stacks.iter().map(|it| Callers::of(it, &steps));
    let (mut programs, mut libraries) = (FxHashSet::default(), FxHashSet::default());
    for callers in stacks() {
        if let Some(at) = callers.first_of_user() {
            libraries.extend(callers.packages_from(at));
        } else if let Some((at, program)) = callers.program() {
            programs.insert(program);
            libraries.extend(callers.packages_from(at).filter(|it| *it != program));
        }
    }
    if programs.is_empty() {
        return Vec::new();
    }
    programs.retain(|it| !libraries.contains(it));

    let mut found = Vec::new();
    for (index, callers) in stacks().enumerate() {
        // The stack of a thread or a worker does not show what was run.
        let in_worker = || callers.packages_from(0).find(|it| programs.contains(it));
        if callers.first_of_user().is_none()
            && let Some(program) = callers.program().map(|it| it.1).or_else(in_worker)
        {
            let is_its =
                |id: &LocationId| steps[id.index()].and_then(|it| it.package) == Some(program);
            let depths = catalog.stacks[index].locations.iter().enumerate();
            found.extend(
                depths
                    .filter(|(_, id)| is_its(id))
                    .map(|(depth, _)| (index, depth)),
            );
        }
    }
    found
}
