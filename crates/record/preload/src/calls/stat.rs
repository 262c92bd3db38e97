//! Looking files up. Programs built before glibc 2.33 call the `__xstat` family.

use core::ffi::{c_char, c_int, c_uint, c_void};

use wakeline_spool_format::Call;

use crate::files::Path;
use crate::trace::{Extent, Returned, on_descriptor, on_path, stat_at};

#[inline(always)]
fn by_path<T: Returned>(call: Call, path: *const c_char, real: impl FnOnce() -> T) -> T {
    on_path(call.into(), Path::new(path), real)
}

#[inline(always)]
fn by_descriptor(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    on_descriptor(call.into(), fd, Extent::NONE, real)
}

record! {
    __xstat | __xstat64 | __lxstat | __lxstat64 (version: c_int, path: *const c_char, out: *mut c_void) -> c_int
        = |call, real| by_path(call, path, real);
    stat | stat64 | lstat | lstat64 | statfs | statfs64 | statvfs | statvfs64
        (path: *const c_char, out: *mut c_void) -> c_int = |call, real| by_path(call, path, real);
    fstat | fstat64 | fstatfs | fstatfs64 | fstatvfs | fstatvfs64
        (fd: c_int, out: *mut c_void) -> c_int = |call, real| by_descriptor(call, fd, real);
    __fxstat | __fxstat64 (version: c_int, fd: c_int, out: *mut c_void) -> c_int
        = |call, real| by_descriptor(call, fd, real);
    fstatat | fstatat64 (directory: c_int, path: *const c_char, out: *mut c_void, flags: c_int) -> c_int
        = |call, real| stat_at(call, directory, path, flags, real);
    __fxstatat | __fxstatat64
        (version: c_int, directory: c_int, path: *const c_char, out: *mut c_void, flags: c_int) -> c_int
        = |call, real| stat_at(call, directory, path, flags, real);
    statx (directory: c_int, path: *const c_char, flags: c_int, mask: c_uint, out: *mut c_void) -> c_int
        = |call, real| stat_at(call, directory, path, flags, real);

    access | eaccess | euidaccess (path: *const c_char, mode: c_int) -> c_int
        = |call, real| by_path(call, path, real);
    faccessat (directory: c_int, path: *const c_char, mode: c_int, flags: c_int) -> c_int
        = |call, real| stat_at(call, directory, path, flags, real);

    readlink (path: *const c_char, out: *mut c_char, bytes: usize) -> isize
        = |call, real| by_path(call, path, real);
    __readlink_chk (path: *const c_char, out: *mut c_char, bytes: usize, room: usize) -> isize
        = |call, real| by_path(call, path, real);
    readlinkat (directory: c_int, path: *const c_char, out: *mut c_char, bytes: usize) -> isize
        = |call, real| stat_at(call, directory, path, 0, real);
    __readlinkat_chk (directory: c_int, path: *const c_char, out: *mut c_char, bytes: usize, room: usize) -> isize
        = |call, real| stat_at(call, directory, path, 0, real);

    __realpath_chk (path: *const c_char, out: *mut c_char, room: usize) -> *mut c_char
        = |call, real| by_path(call, path, real);
    canonicalize_file_name (path: *const c_char) -> *mut c_char = |call, real| by_path(call, path, real);
}

versioned!(realpath like realpath, (path: *const c_char, out: *mut c_char) -> *mut c_char
    = |next| by_path(Call::realpath, path, || next(path, out)));
