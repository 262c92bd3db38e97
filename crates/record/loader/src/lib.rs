//! Loading the recorder into a statically linked program, which has no loader to preload it.
//!
//! The thread that is about to start the program makes a **helper**, a child that shares its memory
//! and sends no signal. The helper holds the thread by `ptrace` until the `exec` is done, has the new
//! program map the library, sends it to the library's entry point, lets go and ends. So the kernel
//! starts the program itself, with its own `/proc/self/exe`, arguments and environment, and a
//! debugger can attach from its first instruction.
//!
//! The entry point is given the program's own and the helper's pid. It must call [`reap`].
//!
//! The caller has found by [`inspect`] that the program is static, and knows that no seccomp filter
//! forbids [`CALLS`]. Whenever anything else stands in the way,
//! such as a debugger, the program is started as it is. Nothing here allocates or touches `errno`.

#![no_std]
#![cfg_attr(not(standalone), allow(unused_variables))]

#[cfg(standalone)]
mod conditions;
#[cfg(standalone)]
mod helper;
#[cfg(standalone)]
mod image;
mod program;
#[cfg(standalone)]
mod tracee;

use core::ffi::{CStr, c_int};

#[cfg(standalone)]
pub use helper::reap;
#[cfg(standalone)]
use helper::{Helper, Request};
#[cfg(standalone)]
pub use image::PATH_OFFSET;
pub use program::{Inquiry, Kind, inspect};

/// The system calls that loading makes beyond those of recording.
pub const CALLS: &[i64] = &[
    libc::SYS_capget,
    libc::SYS_clone,
    libc::SYS_close_range,
    libc::SYS_getresgid,
    libc::SYS_getresuid,
    libc::SYS_fgetxattr,
    libc::SYS_prctl,
    libc::SYS_ptrace,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_tgkill,
    libc::SYS_waitid,
];

/// Runs `exec`, which returns only if it fails, so that the new program has `library` loaded.
///
/// A security module may refuse a traced process its change of domain. So after a failure, `exec` is
/// run once more without the helper.
#[inline(never)]
pub fn exec_with<T>(library: &CStr, exec: &dyn Fn() -> T) -> T {
    #[cfg(standalone)]
    if let Some(helper) = Helper::start(&Request::new(library, false)) {
        exec();
        helper.finish(true);
    }
    exec()
}

/// Runs `spawn`, in which a new child of this thread starts a program, so that it has `library` loaded.
#[inline(never)]
pub fn spawn_with<T>(library: &CStr, spawn: &dyn Fn() -> T) -> T {
    #[cfg(standalone)]
    if let request = Request::new(library, true)
        && let Some(helper) = Helper::start(&request)
    {
        let result = spawn();
        helper.finish(!request.has_child());
        return result;
    }
    spawn()
}

/// # Safety
///
/// The arguments are valid for that system call.
unsafe fn call<const N: usize>(number: i64, given: [usize; N]) -> Result<usize, c_int> {
    let mut arguments = [0; 6];
    arguments[..N].copy_from_slice(&given);
    // SAFETY: the caller's promise.
    checked(unsafe { wakeline_arch::raw_syscall(number, arguments) })
}

fn checked(answer: isize) -> Result<usize, c_int> {
    match answer {
        -4095..0 => Err(-answer as c_int),
        _ => Ok(answer as usize),
    }
}
