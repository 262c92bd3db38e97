//! What a stack says about the code that made a call, so that advice can fit it.

mod profile;
mod table;

use wakeline_model::{Catalog, Layer, Origin, ProcessId, StackFrame, StackId};

pub(crate) use profile::Problem;
use profile::{Kind, Profile, Sign, file_name};
use table::PROFILES;

/// Where programs and libraries that came from a package are.
const INSTALLED: [&str; 6] = [
    "/bin/",
    "/sbin/",
    "/usr/bin/",
    "/usr/sbin/",
    "/usr/libexec/",
    "/usr/lib/",
];

#[derive(Clone, Default)]
pub(crate) struct Caller {
    /// Those that fit, in the table's order.
    profiles: Vec<&'static Profile>,
    /// The call came from a function that empties a buffer on demand.
    pub(crate) flushes: bool,
    /// The user cannot change the calling code, only its settings.
    pub(crate) is_installed: bool,
}

impl Caller {
    pub(crate) fn of(
        catalog: &Catalog,
        stack: Option<StackId>,
        process: Option<ProcessId>,
        layer: Layer,
    ) -> Self {
        let command = process.and_then(|id| catalog.processes[id.index()].command.first());
        let program = command.or(catalog.run.command.first());
        let program = program.map_or(&b""[..], |path| file_name(path));
        let site = stack.and_then(|id| catalog.site(id));
        // From the call out to the site, which is among them unless it is the user's.
        let frames = stack.into_iter().flat_map(|id| catalog.frames(id));
        let inner = frames.take_while(|frame| site.is_some_and(|site| *frame != site));
        let inner = Vec::from_iter(inner.chain(site.filter(|it| it.frame.origin != Origin::User)));

        let mut outermost_first = site.iter().chain(inner.iter().rev());
        let language = outermost_first.find_map(|frame| language(*frame));
        let fits = |(position, profile): &(usize, &Profile)| match profile.kind {
            // Beneath MPI-IO a library works for the program, and not on files of its own.
            Kind::Library(_) if profile.is_installed && layer.is_library() => false,
            Kind::Library(signs) => inner.iter().any(|frame| shows(signs, *frame)),
            Kind::Language(_, programs) => match language {
                Some(language) => language == *position,
                None => programs.iter().any(|it| program.starts_with(it.as_bytes())),
            },
            Kind::Interface(own) => own == layer,
            Kind::Program(names) => names.iter().any(|it| it.as_bytes() == program),
            Kind::Anything => true,
        };
        let profiles = Vec::from_iter(PROFILES.iter().enumerate().filter(fits).map(|it| it.1));

        let is_users_line =
            site.is_some_and(|it| it.frame.origin == Origin::User && it.frame.line.is_some());
        // A program of the user's can have a tool's name.
        let is_installed = |it: &&Profile| {
            it.is_installed && !(is_users_line && matches!(it.kind, Kind::Program(_)))
        };
        Self {
            flushes: inner.iter().copied().any(flushes),
            is_installed: profiles.iter().any(is_installed)
                || !is_users_line && site.is_some_and(is_in_package),
            profiles,
        }
    }

    /// What this caller can do about a problem.
    pub(crate) fn advice(&self, problem: Problem) -> Option<&'static str> {
        let mut rows = self.profiles.iter().flat_map(|it| match self.is_installed {
            true => it.settings,
            false => it.code,
        });
        rows.find(|row| row.0.contains(&problem)).map(|row| row.1)
    }
}

fn shows(signs: &[Sign], frame: StackFrame<'_>) -> bool {
    signs.iter().any(|sign| sign.fits(frame))
}

/// The position of a frame's language in the table.
fn language(found: StackFrame<'_>) -> Option<usize> {
    let fits = |it: &Profile| matches!(it.kind, Kind::Language(signs, _) if shows(signs, found));
    (PROFILES.iter().position(fits)).filter(|_| found.frame.origin != Origin::Libc)
}

fn is_in_package(site: StackFrame<'_>) -> bool {
    let path = site.module.map_or(&[][..], |module| &module.path);
    site.frame.origin != Origin::User || INSTALLED.iter().any(|it| path.starts_with(it.as_bytes()))
}

/// Only a function that the program calls to flush counts, not one that empties a full buffer.
fn flushes(found: StackFrame<'_>) -> bool {
    let function = found.frame.function.as_deref().unwrap_or("");
    let name = function.split('(').next().unwrap_or(function);
    let is_endl = name.starts_with("endl<") || name.contains("std::endl");
    let is_fortran = name.starts_with("_gfortran_") && name.contains("flush");
    // From 3.11, Python names a method with its class.
    is_endl || is_fortran || name.rsplit([':', '.']).next() == Some("flush")
}
