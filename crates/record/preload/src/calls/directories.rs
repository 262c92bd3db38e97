//! Making, removing and listing directories.

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::Ordering;

use libc::mode_t;
use wakeline_spool_format::Call;

use super::open::open_path;
use crate::files::{self, Path};
use crate::memory::{errno, set_errno};
use crate::trace::{self, Extent, Returned, on_descriptor, on_path};

/// The start of glibc's `DIR`.
#[repr(C)]
struct Directory {
    fd: c_int,
    lock: c_int,
    allocation: usize,
    filled: usize,
    consumed: usize,
}

/// # Safety
///
/// `directory` is null or open.
unsafe fn descriptor_of(directory: *mut Directory) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { directory.as_ref() }.map_or(-1, |directory| directory.fd)
}

/// Like a stream, a directory is only an event when its buffer is empty; otherwise it is counted.
///
/// # Safety
///
/// `directory` is open.
#[inline(always)]
unsafe fn list<T: Copy>(
    call: Call,
    directory: *mut Directory,
    real: impl FnOnce() -> (T, u32),
) -> T {
    // SAFETY: the caller's promise.
    let (fd, is_buffered) =
        unsafe { ((*directory).fd, (*directory).consumed < (*directory).filled) };
    if !is_buffered {
        return on_descriptor(call.into(), fd, Extent::NONE, real).0;
    }
    if let Some(file) = files::existing(fd) {
        file.buffered_calls.fetch_add(1, Ordering::Relaxed);
    }
    real().0
}

/// `readdir` returns null both at the end and on failure; only `errno` tells them apart.
fn with_error(real: impl FnOnce() -> *mut c_void) -> (*mut c_void, u32) {
    let before = errno();
    set_errno(0);
    let entry = real();
    let error = entry.error();
    if errno() == 0 {
        set_errno(before as c_int);
    }
    (entry, error)
}

record! {
    mkdir (path: *const c_char, mode: mode_t) -> c_int
        = |call, real| on_path(call.into(), Path::new(path), real);
    mkdirat (directory: c_int, path: *const c_char, mode: mode_t) -> c_int
        = |call, real| on_path(call.into(), Path::At(directory, path), real);
    mkdtemp (template: *mut c_char) -> *mut c_char
        = |call, real| on_path(call.into(), Path::new(template), real);
    rmdir (path: *const c_char) -> c_int
        = |call, real| on_path(call.into(), Path::new(path), real);

    opendir (path: *const c_char) -> *mut Directory = |call, real| {
        let mut directory = core::ptr::null_mut();
        open_path(call, Path::new(path), libc::O_RDONLY | libc::O_DIRECTORY, || {
            directory = real();
            descriptor_of(directory)
        });
        directory
    };
    fdopendir (fd: c_int) -> *mut Directory
        = |call, real| on_descriptor(call.into(), fd, Extent::NONE, real);
    closedir (directory: *mut Directory) -> c_int
        = |call, real| trace::close(call, descriptor_of(directory), real);

    readdir | readdir64 (directory: *mut Directory) -> *mut c_void
        = |call, real| list(call, directory, || with_error(real));
    readdir_r | readdir64_r (directory: *mut Directory, entry: *mut c_void, found: *mut c_void) -> c_int
        = |call, real| list(call, directory, || {
            let error = real();
            (error, error as u32)
        });
    getdents64 (fd: c_int, buffer: *mut c_void, bytes: usize) -> isize
        = |call, real| on_descriptor(call.into(), fd, Extent::NONE, real);
    getdirentries | getdirentries64 (fd: c_int, buffer: *mut c_void, bytes: usize, position: *mut i64) -> isize
        = |call, real| on_descriptor(call.into(), fd, Extent::NONE, real);
    scandir | scandir64 (path: *const c_char, found: *mut c_void, keep: usize, order: usize) -> c_int
        = |call, real| on_path(call.into(), Path::new(path), real);
    scandirat | scandirat64 (directory: c_int, path: *const c_char, found: *mut c_void, keep: usize, order: usize) -> c_int
        = |call, real| on_path(call.into(), Path::At(directory, path), real);
}
