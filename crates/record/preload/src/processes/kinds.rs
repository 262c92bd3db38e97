//! Telling how this library can get into a program that is about to be started.

use core::ffi::CStr;

use wakeline_loader::{Inquiry, Kind, inspect};
use wakeline_recorder::initial::{Strings, variable};
use wakeline_recorder::{Text, settings};

use super::{Program, current_environment};
use crate::files::Path;
use crate::{kernel_counts, memory};

/// # Safety
///
/// `environment`, which the program will get, is readable.
#[inline(never)]
pub unsafe fn kind_of(program: Program, environment: Strings) -> Kind {
    let may_load = || {
        // Valgrind's tools are static, and test at which of their own instructions a signal arrives.
        // SAFETY: the caller's promise.
        let starts_valgrind = unsafe { variable(environment, "VALGRIND_LAUNCHER") }.is_some();
        settings().is_some_and(|it| !it.forbids_loading)
            && !starts_valgrind
            && !wakeline_unwind::valgrind::is_running()
    };
    let mut inquiry = Inquiry {
        may_load: &may_load,
        bytes_read: 0,
    };
    let kind = search(program, &mut inquiry);
    kernel_counts::discount_reads(inquiry.bytes_read as u64);
    kind.unwrap_or(Kind::Other)
}

fn search(program: Program, inquiry: &mut Inquiry) -> Option<Kind> {
    let (Program::Path(Path::At(_, pointer) | Path::Within(_, pointer))
    | Program::Searched(pointer)) = program;
    // SAFETY: it is an argument of the call in progress.
    let name = unsafe { memory::string(pointer, usize::MAX) }?;
    // SAFETY: the string was just read to its end.
    let terminated = unsafe { CStr::from_ptr(pointer) };
    match program {
        Program::Path(Path::At(directory, _)) => inspect(directory, terminated, inquiry),
        _ if name.contains(&b'/') => inspect(libc::AT_FDCWD, terminated, inquiry),
        _ => {
            // SAFETY: `environ` is a valid array, as the real function also requires.
            let folders = unsafe { variable(current_environment(), "PATH") };
            let mut path = Text::<512>::new();
            folders
                .unwrap_or(b"/bin:/usr/bin")
                .split(|byte| *byte == b':')
                .find_map(|folder| {
                    path.assign(if folder.is_empty() { b"." } else { folder });
                    inspect(
                        libc::AT_FDCWD,
                        path.push(b"/").push(name).as_c_str(),
                        inquiry,
                    )
                })
        }
    }
}
