//! Closing, duplicating and handing over descriptors.

use core::ffi::{c_int, c_uint};

use libc::FILE;
use wakeline_spool_format::{Call, Op};

use crate::processes::{daemonising, forking};
use crate::{files, trace};

#[inline(always)]
pub fn control(
    call: Call,
    fd: c_int,
    command: c_int,
    argument: usize,
    real: impl FnOnce() -> c_int,
) -> c_int {
    match command {
        libc::F_DUPFD | libc::F_DUPFD_CLOEXEC => trace::duplicate(call, fd, real),
        libc::F_GETLK..=libc::F_SETLKW | libc::F_OFD_GETLK..=libc::F_OFD_SETLKW => {
            trace::on_descriptor((call, Op::Lock), fd, trace::Extent::NONE, real)
        }
        libc::F_SETFL => {
            let result = real();
            if result == 0 {
                files::set_append(fd, argument as c_int & libc::O_APPEND != 0);
            }
            result
        }
        _ => real(),
    }
}

pub fn close_between(
    first: c_uint,
    last: c_uint,
    flags: c_uint,
    real: impl FnOnce() -> c_int,
) -> c_int {
    if flags & libc::CLOSE_RANGE_UNSHARE != 0 {
        files::before_unshare();
    }
    // First, because another thread can be given a number before the call returns.
    if flags & libc::CLOSE_RANGE_CLOEXEC == 0 {
        files::audit_range(first, last);
        files::forget_range(first, last);
    }
    let result = trace::unrecorded(real);
    if result != 0 {
        // They are still open, and may share positions with descriptors that were not forgotten.
        files::note_sharing();
    }
    result
}

/// To be called with the flags of an `unshare`.
pub fn before_unshare(flags: c_int) {
    if flags & libc::CLONE_FILES != 0 {
        files::before_unshare();
    }
}

/// For functions that replace the standard descriptors where no interposer sees it.
fn replacing_standard(result: c_int) -> c_int {
    files::forget_range(0, 2);
    result
}

/// A call that makes `copy` a duplicate of `fd`.
#[inline(always)]
pub fn replacing(call: Call, fd: c_int, copy: c_int, real: impl FnOnce() -> c_int) -> c_int {
    files::audit(copy);
    trace::duplicate(call, fd, real)
}

record! {
    close | __close (fd: c_int) -> c_int = |call, real| trace::close(call, fd, real);
    dup (fd: c_int) -> c_int = |call, real| trace::duplicate(call, fd, real);
    dup2 | __dup2 (fd: c_int, copy: c_int) -> c_int = |call, real| replacing(call, fd, copy, real);
    dup3 (fd: c_int, copy: c_int, flags: c_int) -> c_int = |call, real| replacing(call, fd, copy, real);
    fcntl | fcntl64 | __fcntl (fd: c_int, command: c_int, argument: usize) -> c_int
        = |call, real| control(call, fd, command, argument, real);
}

interpose! {
    close_range (first: c_uint, last: c_uint, flags: c_uint) -> c_int
        = |next| close_between(first, last, flags, || next(first, last, flags));
    closefrom (first: c_int) -> () = |next| {
        close_between(first.max(0) as u32, u32::MAX, 0, || {
            next(first);
            0
        });
    };
    unshare (flags: c_int) -> c_int = |next| {
        before_unshare(flags);
        next(flags)
    };
    pclose (stream: *mut FILE) -> c_int = |next| {
        files::forget(crate::streams::descriptor_of(stream));
        crate::processes::shell_ended(crate::waits::for_others(|| true, || next(stream)))
    };
    daemon (keep_folder: c_int, keep_streams: c_int) -> c_int
        = |next| replacing_standard(daemonising(|| next(keep_folder, keep_streams)));
    login_tty (fd: c_int) -> c_int = |next| {
        files::forget(fd);
        replacing_standard(next(fd))
    };
    forkpty (master: *mut c_int, name: usize, settings: usize, size: usize) -> c_int = |next| {
        match forking(|| next(master, name, settings, size)) {
            0 => replacing_standard(0),
            child => child,
        }
    };
}
