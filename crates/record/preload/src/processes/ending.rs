//! Noting how processes end: by their own word, and by their parents', who also see signals.

use core::ffi::{c_int, c_void};

use libc::{pid_t, siginfo_t};
use wakeline_recorder::note;
use wakeline_spool_format::{ProcessEvent, UNKNOWN_SHELL};

use crate::{kernel_counts, waits};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Registered before `main`, the handler runs after the program's own.
pub fn watch() {
    extern "C" fn at_exit(code: c_int, _: *mut c_void) {
        exiting(code);
        crate::streams::exiting();
    }
    // SAFETY: the handler is never unloaded.
    unsafe { on_exit(at_exit, core::ptr::null_mut()) };
}

/// To be called before the process ends.
#[inline(always)]
pub fn exiting(code: c_int) {
    kernel_counts::note_end();
    note(&ProcessEvent::Exiting(code as u8));
}

fn reaped(child: pid_t, status: c_int) {
    if child > 0 && (libc::WIFEXITED(status) || libc::WIFSIGNALED(status)) {
        let (pid, status) = (child as u32, status as u32);
        note(&ProcessEvent::Reaped { pid, status });
    }
}

/// Passes on the status of a shell that libc waited for. The shell notes an ordinary exit itself.
pub fn shell_ended(status: c_int) -> c_int {
    if libc::WIFSIGNALED(status) {
        let (pid, status) = (UNKNOWN_SHELL, status as u32);
        note(&ProcessEvent::Reaped { pid, status });
    }
    status
}

#[inline(always)]
fn for_children(options: c_int, real: impl Fn() -> c_int) -> c_int {
    waits::for_others(|| options & libc::WNOHANG == 0, real)
}

/// `real` is given where to put the status, even if the program does not want it.
///
/// # Safety
///
/// `real` writes the status if it returns a pid.
unsafe fn waiting(status: *mut c_int, options: c_int, real: impl Fn(*mut c_int) -> pid_t) -> pid_t {
    let mut unwanted = 0;
    let status = if status.is_null() {
        &raw mut unwanted
    } else {
        status
    };
    let child = for_children(options, || real(status));
    if child > 0 {
        // SAFETY: the caller's promise.
        reaped(child, unsafe { status.read_unaligned() });
    }
    child
}

/// Passes on the result of a `waitid`.
///
/// # Safety
///
/// That was given `info`.
unsafe fn informed(result: c_int, info: *const siginfo_t) -> c_int {
    // SAFETY: the kernel has filled it, as for `SIGCHLD`.
    unsafe {
        if result == 0
            && let Some(info) = info.as_ref()
        {
            match info.si_code {
                libc::CLD_EXITED => reaped(info.si_pid(), info.si_status() << 8),
                libc::CLD_KILLED | libc::CLD_DUMPED => reaped(info.si_pid(), info.si_status()),
                _ => {}
            }
        }
    }
    result
}

/// Makes the system call `wait4` or `waitid`, and gives the kernel's answer.
///
/// # Safety
///
/// The arguments are valid for it.
#[inline(never)]
pub unsafe fn waiting_raw(number: i64, &[a, b, c, d, e, f]: &[usize; 6]) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        let real = |second| wakeline_arch::raw_syscall(number, [a, second, c, d, e, f]) as c_int;
        (match number {
            libc::SYS_wait4 => waiting(b as _, c as c_int, |status| real(status as usize)),
            _ => informed(for_children(d as c_int, || real(b)), c as _),
        }) as isize
    }
}

interpose! {
    _exit | _Exit (code: c_int) -> () = |next| {
        exiting(code);
        next(code);
    };

    wait | __wait (status: *mut c_int) -> pid_t = |next| waiting(status, 0, |status| next(status));
    waitpid | __waitpid (pid: pid_t, status: *mut c_int, options: c_int) -> pid_t
        = |next| waiting(status, options, |status| next(pid, status, options));
    wait3 (status: *mut c_int, options: c_int, usage: *mut c_void) -> pid_t
        = |next| waiting(status, options, |status| next(status, options, usage));
    wait4 (pid: pid_t, status: *mut c_int, options: c_int, usage: *mut c_void) -> pid_t
        = |next| waiting(status, options, |status| next(pid, status, options, usage));
    waitid (kind: c_int, id: u32, info: *mut siginfo_t, options: c_int) -> c_int = |next| {
        let result = for_children(options, || next(kind, id, info, options));
        informed(result, info)
    };
}
