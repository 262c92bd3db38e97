//! Recognising a program whose loader cannot use this library. A 32-bit loader would complain on
//! standard error, and musl's would refuse to run the program.

use core::ffi::{CStr, c_int};

use wakeline_recorder::initial::variable;
use wakeline_recorder::{Text, sys};

use super::{Program, current_environment};
use crate::files::Path;
use crate::memory;

/// Linkers put the loader's name right after the program headers.
const HEAD_BYTES: usize = 1024;

/// `None` if there is no program to read there.
fn inspect(directory: c_int, path: &CStr) -> Option<bool> {
    let stat = sys::stat_at(directory, path)?;
    if stat.st_mode & libc::S_IFMT != libc::S_IFREG || stat.st_mode & 0o111 == 0 {
        return None;
    }
    let mut head = [0u8; HEAD_BYTES];
    // SAFETY: the buffer's length is given.
    let mut read = |file| unsafe {
        sys::call(
            libc::SYS_pread64,
            [file, head.as_mut_ptr() as usize, HEAD_BYTES, 0],
        )
        .ok()
    };
    match path.is_empty() {
        true => read(directory as usize),
        false => sys::with_file(directory, path, libc::O_RDONLY | libc::O_NONBLOCK, read),
    }?;
    let is_native = head[libc::EI_CLASS] == libc::ELFCLASS64
        && head[18..20] == wakeline_arch::ELF_MACHINE.to_ne_bytes();
    let uses_musl = head.windows(9).any(|text| text == b"/ld-musl-");
    Some(head.starts_with(b"\x7fELF") && (uses_musl || !is_native))
}

/// Whether `program` is known to be one of those.
#[inline(never)]
pub fn is_foreign(program: Program) -> bool {
    let (Program::Path(Path::At(_, pointer) | Path::Within(_, pointer))
    | Program::Searched(pointer)) = program;
    // SAFETY: it is an argument of the call in progress.
    let Some(name) = (unsafe { memory::string(pointer, usize::MAX) }) else {
        return false;
    };
    // SAFETY: the string was just read to its end.
    let terminated = unsafe { CStr::from_ptr(pointer) };
    let found = match program {
        Program::Path(Path::At(directory, _)) => inspect(directory, terminated),
        _ if name.contains(&b'/') => inspect(libc::AT_FDCWD, terminated),
        _ => {
            // SAFETY: `environ` is a valid array, as the real function also requires.
            let folders = unsafe { variable(current_environment(), "PATH") };
            let mut path = Text::<512>::new();
            folders
                .unwrap_or(b"/bin:/usr/bin")
                .split(|byte| *byte == b':')
                .find_map(|folder| {
                    path.assign(if folder.is_empty() { b"." } else { folder });
                    inspect(libc::AT_FDCWD, path.push(b"/").push(name).as_c_str())
                })
        }
    };
    found == Some(true)
}
