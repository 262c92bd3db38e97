//! Renaming, linking and removing.

use core::ffi::{c_char, c_int, c_uint};

use wakeline_spool_format::{Call, Op};

use crate::files::Path;
use crate::trace::{Returned, on_path, on_paths};

#[inline(always)]
pub fn renaming<T: Returned>(
    what: (Call, Op),
    old: Path,
    new: Path,
    real: impl FnOnce() -> T,
) -> T {
    on_paths(what, old, Some(new), None, real)
}

/// What `unlinkat` does.
pub fn removal(flags: c_int) -> Op {
    match flags & libc::AT_REMOVEDIR {
        0 => Op::Unlink,
        _ => Op::Rmdir,
    }
}

record! {
    rename (old: *const c_char, new: *const c_char) -> c_int
        = |call, real| renaming(call.into(), Path::new(old), Path::new(new), real);
    renameat (from: c_int, old: *const c_char, to: c_int, new: *const c_char) -> c_int
        = |call, real| renaming(call.into(), Path::At(from, old), Path::At(to, new), real);
    renameat2 (from: c_int, old: *const c_char, to: c_int, new: *const c_char, flags: c_uint) -> c_int
        = |call, real| renaming(call.into(), Path::At(from, old), Path::At(to, new), real);

    link (old: *const c_char, new: *const c_char) -> c_int
        = |call, real| renaming(call.into(), Path::new(old), Path::new(new), real);
    linkat (from: c_int, old: *const c_char, to: c_int, new: *const c_char, flags: c_int) -> c_int
        = |call, real| renaming(call.into(), Path::At(from, old), Path::At(to, new), real);
    // A symbolic link's target is only text, and need not name a file.
    symlink (target: *const c_char, new: *const c_char) -> c_int
        = |call, real| on_path(call.into(), Path::new(new), real);
    symlinkat (target: *const c_char, directory: c_int, new: *const c_char) -> c_int
        = |call, real| on_path(call.into(), Path::At(directory, new), real);

    unlink | remove (path: *const c_char) -> c_int
        = |call, real| on_path(call.into(), Path::new(path), real);
    unlinkat (directory: c_int, path: *const c_char, flags: c_int) -> c_int
        = |call, real| on_path((call, removal(flags)), Path::At(directory, path), real);
    shm_unlink (name: *const c_char) -> c_int
        = |call, real| on_path(call.into(), Path::Within(b"/dev/shm", name), real);
}
