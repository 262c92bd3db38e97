//! Permissions, owners, times and extended attributes.

use core::ffi::{c_char, c_int};

use libc::{AT_EMPTY_PATH, gid_t, mode_t, uid_t};
use wakeline_spool_format::{Call, Op};

use crate::files::Path;
use crate::trace::{Extent, Returned, on_descriptor, on_path, on_path_at};

#[inline(always)]
fn by_path<T: Returned>(what: (Call, Op), path: *const c_char, real: impl FnOnce() -> T) -> T {
    on_path(what, Path::new(path), real)
}

#[inline(always)]
fn by_descriptor<T: Returned>(what: (Call, Op), fd: c_int, real: impl FnOnce() -> T) -> T {
    on_descriptor(what, fd, Extent::NONE, real)
}

#[inline(always)]
pub fn set_at(
    call: Call,
    directory: c_int,
    path: *const c_char,
    flags: c_int,
    real: impl FnOnce() -> c_int,
) -> c_int {
    // For times, a null path stands for the descriptor itself.
    let flags = if path.is_null() { AT_EMPTY_PATH } else { flags };
    on_path_at(call.into(), directory, path, flags, real)
}

record! {
    chmod | lchmod (path: *const c_char, mode: mode_t) -> c_int
        = |call, real| by_path(call.into(), path, real);
    fchmod (fd: c_int, mode: mode_t) -> c_int = |call, real| by_descriptor(call.into(), fd, real);
    fchmodat (directory: c_int, path: *const c_char, mode: mode_t, flags: c_int) -> c_int
        = |call, real| set_at(call, directory, path, flags, real);

    chown | lchown (path: *const c_char, user: uid_t, group: gid_t) -> c_int
        = |call, real| by_path(call.into(), path, real);
    fchown (fd: c_int, user: uid_t, group: gid_t) -> c_int = |call, real| by_descriptor(call.into(), fd, real);
    fchownat (directory: c_int, path: *const c_char, user: uid_t, group: gid_t, flags: c_int) -> c_int
        = |call, real| set_at(call, directory, path, flags, real);

    utime | utimes | lutimes (path: *const c_char, times: usize) -> c_int
        = |call, real| by_path(call.into(), path, real);
    futimes | futimens (fd: c_int, times: usize) -> c_int = |call, real| by_descriptor(call.into(), fd, real);
    futimesat (directory: c_int, path: *const c_char, times: usize) -> c_int
        = |call, real| set_at(call, directory, path, 0, real);
    utimensat (directory: c_int, path: *const c_char, times: usize, flags: c_int) -> c_int
        = |call, real| set_at(call, directory, path, flags, real);

    setxattr | lsetxattr (path: *const c_char, name: usize, value: usize, bytes: usize, flags: c_int) -> c_int
        = |call, real| by_path(call.into(), path, real);
    fsetxattr (fd: c_int, name: usize, value: usize, bytes: usize, flags: c_int) -> c_int
        = |call, real| by_descriptor(call.into(), fd, real);
    removexattr | lremovexattr (path: *const c_char, name: usize) -> c_int
        = |call, real| by_path(call.into(), path, real);
    fremovexattr (fd: c_int, name: usize) -> c_int = |call, real| by_descriptor(call.into(), fd, real);

    getxattr | lgetxattr (path: *const c_char, name: usize, value: usize, bytes: usize) -> isize
        = |call, real| by_path(call.into(), path, real);
    fgetxattr (fd: c_int, name: usize, value: usize, bytes: usize) -> isize
        = |call, real| by_descriptor(call.into(), fd, real);
    listxattr | llistxattr (path: *const c_char, names: usize, bytes: usize) -> isize
        = |call, real| by_path(call.into(), path, real);
    flistxattr (fd: c_int, names: usize, bytes: usize) -> isize = |call, real| by_descriptor(call.into(), fd, real);
}
