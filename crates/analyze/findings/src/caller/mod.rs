//! What a stack says about the code that made a call, so that advice can fit it.

mod profile;
mod table;

use wakeline_model::{Catalog, Layer, Origin, ProcessId, Runtime, StackFrame, StackId};

use crate::position::Position;
pub(crate) use profile::Problem;
use profile::{Kind, Profile, Sign, file_name};
use table::{OF_THE_CALLS_THEMSELVES, PROFILES};

/// Every piece of advice that is given to someone who can change the calling code.
pub fn code_advice() -> impl Iterator<Item = &'static str> {
    let rows = PROFILES
        .iter()
        .flat_map(|it| it.code.iter().chain(it.anyone));
    rows.map(|row| row.1)
}

#[derive(Clone, Copy)]
pub(crate) enum RuntimePart {
    /// The language's own library for paths, files and pools.
    Helper,
    /// The interpreter, which also does the rest of the line's work.
    Interpreter,
}

#[derive(Clone, Default)]
pub(crate) struct Caller {
    /// Those that fit, in the table's order.
    profiles: Vec<&'static Profile>,
    /// The call came from a function that empties a buffer on demand.
    pub(crate) flushes: bool,
    /// The user cannot change the calling code, only its settings.
    is_installed: bool,
    /// A library, and not the line, chooses how the file is opened, buffered and read.
    is_indirect: bool,
    /// What the stack ends in, if that only passes on the work of a line of a script.
    runtime: Option<RuntimePart>,
}

impl Caller {
    pub(crate) fn of(
        catalog: &Catalog,
        position: Position,
        process: Option<ProcessId>,
        layer: Layer,
    ) -> Self {
        let command = process.and_then(|id| catalog.processes[id.index()].command.first());
        let program = command.or(catalog.run.command.first());
        let program = program.map_or(&b""[..], |path| file_name(path));
        let frames = |stack: Option<StackId>| stack.into_iter().flat_map(|id| catalog.frames(id));
        // A line that waits for another program has no say in how that does its I/O.
        let is_own = |it: StackFrame<'_>| {
            let is_shared = it.frame.origin != Origin::Libc
                && frames(position.stack).any(|own| own.module == it.module);
            it.module
                .is_some_and(|it| is_shared || file_name(&it.path).starts_with(program))
        };
        let waiting_at = position
            .waiting_at
            .filter(|_| process.is_none() || frames(position.waiting_at).any(is_own));
        let site = waiting_at
            .or(position.stack)
            .and_then(|id| catalog.site(id));
        let is_users_line =
            site.is_some_and(|it| it.frame.origin == Origin::User && it.frame.line.is_some());
        // From the call out to the user's line.
        let inner = frames(position.stack).take_while(|it| !is_users_line || Some(*it) != site);
        let inner = Vec::from_iter(inner);

        let is_named = |names: &[&str]| names.iter().any(|name| is_program(program, name));
        // The stack of a pool's thread may show nothing of its runtime.
        let is_users = site.is_some_and(|it| it.frame.origin == Origin::User);
        let unread = (position.stack.and_then(|id| catalog.unread_runtime(id)))
            .or_else(|| Runtime::named(program).filter(|_| !is_users))
            .filter(|_| !position.stack.is_some_and(|id| catalog.has_java_frames(id)));
        let is_running = |it: &&Profile| match it.kind {
            Kind::Interpreter(names) => unread.is_some_and(|it| names.contains(&it.name)),
            _ => false,
        };
        let interpreter = PROFILES.iter().find(is_running).filter(|_| !is_users_line);
        let by_name = |it: &&Profile| matches!(it.kind, Kind::Language { programs, .. } if is_named(programs));
        let language = (site.iter().chain(inner.iter().rev()).find_map(language))
            .or_else(|| PROFILES.iter().find(by_name));
        let runtime = match language.map(|it| &it.kind) {
            Some(Kind::Language { runtime, .. }) => *runtime,
            _ => &[],
        };
        let is_passing_on = |it: &StackFrame<'_>| {
            let is_linked_in =
                it.module.is_some() && site.is_some_and(|site| site.module == it.module);
            it.frame.origin == Origin::Libc || is_linked_in || shows(runtime, &[*it])
        };
        let is_indirect = interpreter.is_some()
            || is_users_line && !layer.is_library() && !inner.iter().all(is_passing_on);

        let is =
            |chosen: Option<&Profile>, it| chosen.is_some_and(|chosen| std::ptr::eq(chosen, it));
        let fits = |profile: &&'static Profile| match profile.kind {
            // Beneath a library layer its library works for the program, not on files of its own.
            Kind::Library(_) if profile.only.is_some() && layer.is_library() => false,
            Kind::Library(signs) => profile.layers.contains(&layer) || shows(signs, &inner),
            Kind::Streams(signs) => !is_indirect && shows(signs, &inner),
            Kind::Language { .. } => !is_indirect && is(language, *profile),
            Kind::Interpreter(_) => is(interpreter, *profile),
            Kind::Interface(own) => !is_indirect && own == layer,
            // A program of the user's can have a tool's name.
            Kind::Program(names) => !is_users_line && is_named(names),
            Kind::Anything => true,
        };
        let mut caller = Self {
            profiles: Vec::from_iter(PROFILES.iter().filter(fits)),
            flushes: inner.iter().copied().any(flushes),
            is_installed: !is_users_line
                && interpreter.is_none()
                && site.is_some_and(|it| it.frame.origin != Origin::User),
            is_indirect,
            runtime: (is_users_line && !is_indirect && site.is_some_and(|it| it.module.is_none()))
                .then(|| match inner.iter().any(|it| it.module.is_none()) {
                    true => RuntimePart::Helper,
                    false => RuntimePart::Interpreter,
                }),
        };
        caller.is_installed |= caller.is_tool();
        caller
    }

    /// Whether visiting, probing and seeking are the very job of the code that made the calls.
    pub(crate) fn is_tool(&self) -> bool {
        self.profiles.iter().any(|it| it.only.is_some())
    }

    pub(crate) fn runtime_part(&self) -> Option<RuntimePart> {
        self.runtime.filter(|_| !self.is_tool())
    }

    pub(crate) fn can_have(&self, problem: Problem) -> bool {
        let mut lists = self.profiles.iter().filter_map(|it| it.only);
        matches!(problem, Problem::Stall | Problem::LockWaits)
            || lists.all(|only| only.contains(&problem))
    }

    pub(crate) fn has_transactions(&self) -> bool {
        self.profiles.iter().any(|it| it.has_transactions)
    }

    /// What this caller can do about a problem, if that is known.
    pub(crate) fn advice(&self, problem: Problem) -> Option<&'static str> {
        let is_out_of_reach = self.is_indirect && OF_THE_CALLS_THEMSELVES.contains(&problem);
        let mut rows = self.profiles.iter().flat_map(|it| {
            let is_general = matches!(it.kind, Kind::Anything);
            let code = if self.is_installed || is_general && is_out_of_reach {
                &[]
            } else {
                it.code
            };
            let settings = if self.is_installed { it.settings } else { &[] };
            code.iter().chain(settings).chain(it.anyone)
        });
        rows.find(|row| row.0.contains(&problem)).map(|row| row.1)
    }
}

fn shows(signs: &[Sign], frames: &[StackFrame<'_>]) -> bool {
    (frames.iter()).any(|frame| signs.iter().any(|sign| sign.fits(*frame)))
}

fn language(found: &StackFrame<'_>) -> Option<&'static Profile> {
    let fits =
        |it: &&Profile| matches!(it.kind, Kind::Language { signs, .. } if shows(signs, &[*found]));
    (PROFILES.iter().find(fits)).filter(|_| found.frame.origin != Origin::Libc)
}

/// Allows for a target before the name and a version after it, as in `x86_64-linux-gnu-gcc-12`.
fn is_program(program: &[u8], name: &str) -> bool {
    let program = String::from_utf8_lossy(program);
    let bare = program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.' || it == '-');
    let is = |it: &str| {
        it.strip_suffix(name)
            .is_some_and(|it| it.is_empty() || it.contains("-linux-") && it.ends_with('-'))
    };
    is(&program) || is(bare)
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
