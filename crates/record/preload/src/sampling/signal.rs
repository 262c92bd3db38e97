//! Sharing a signal with glibc.
//!
//! glibc sends it to every thread when one changes its user or group. It installs its handler when
//! it starts the first thread, or before release 2.34 when libpthread is loaded. Ours then takes that
//! one's place, and passes on whatever no timer of ours sent.

use core::ffi::{c_int, c_void};
use core::ptr::null;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::SeqCst;

use libc::siginfo_t;
use wakeline_recorder::sys;

use super::sample;
use super::timers::{SIGNAL, Timer};
use crate::arch::{Action, Interrupted, kernel_thread_pointer};

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// The handler or disposition that ours replaced.
static REPLACED: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

/// Sets the action for `signal` if one is given, and returns the one before.
pub fn exchange(signal: c_int, new: Option<&Action>) -> Option<Action> {
    let (new, mut old) = (new.map_or(null(), core::ptr::from_ref), Action::new(0, 0));
    let arguments = [signal as usize, new as usize, &raw mut old as usize, 8];
    // SAFETY: both have the kernel's layout.
    unsafe { sys::call(libc::SYS_rt_sigaction, arguments) }.ok()?;
    Some(old)
}

/// Makes sure that the signal comes to our handler, and says whether it went elsewhere until now.
pub fn install() -> Option<bool> {
    let (ours, present) = (handle as Handler as usize, exchange(SIGNAL, None)?.handler);
    if present != ours {
        REPLACED.store(present, SeqCst);
        let flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        exchange(SIGNAL, Some(&Action::new(ours, flags)))?;
    }
    Some(present != ours)
}

/// It may be on a small stack of the program's, and so keeps nothing there.
unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers, and the replaced handler is for this signal.
    unsafe {
        if (*info).si_code == libc::SI_TIMER
            && let Some(timer) = Timer::named((*info).si_value().sival_ptr.addr())
        {
            return sys::without_signals(|| {
                // A runtime that does without libc, as Go's can, puts its own thread-local storage
                // in the place of ours.
                if kernel_thread_pointer() == Some(timer.thread()) {
                    sample::take(timer, Interrupted::at(context));
                }
            });
        }
        match REPLACED.load(SeqCst) {
            libc::SIG_IGN => {}
            libc::SIG_DFL => die(),
            handler => core::mem::transmute::<usize, Handler>(handler)(signal, info, context),
        }
    }
}

/// The signal stays blocked until the handler returns.
#[cold]
fn die() {
    exchange(SIGNAL, Some(&Action::new(libc::SIG_DFL, 0)));
    let arguments = [sys::pid() as usize, sys::tid() as usize, SIGNAL as usize];
    // SAFETY: the call takes no pointer.
    let _ = unsafe { sys::call(libc::SYS_tgkill, arguments) };
}
