//! Letting a static program's libc cancel a thread that is inside this library.
//!
//! libc sends the thread a signal, whose handler may ask whether the thread is at libc's own `syscall`
//! instruction. So it is shown the thread as it would be had the program made the call itself, which
//! leaves the call unfinished in the log. A thread that is anywhere else in this library gets the
//! signal again a moment later.

use core::ffi::c_int;
use core::mem::zeroed;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use libc::{siginfo_t, ucontext_t};
use wakeline_recorder::mappings::own_image;
use wakeline_recorder::sys;
use wakeline_unwind::Registers;

use crate::arch::{abandon_call, interrupted_registers, is_at_syscall};

const DELAY_NS: usize = 50_000;

static SIGNAL: AtomicI32 = AtomicI32::new(0);

pub fn begin(has_glibc: bool) {
    SIGNAL.store(if has_glibc { 32 } else { 33 }, Relaxed);
}

pub fn is_signal(signal: c_int) -> bool {
    signal == SIGNAL.load(Relaxed)
}

/// The start of the `siginfo_t` of a timer or a `tgkill`.
#[repr(C)]
struct Origin {
    signal: [c_int; 2],
    code: c_int,
    padding: c_int,
    /// The timer, or the sender.
    id: u32,
}

/// Prepares for libc's handler, or says that the signal will come again. `site` is where the thread
/// left the program's code, if it has.
///
/// # Safety
///
/// The kernel has made `info` and `context` for the running handler, and `stubs` are readable.
#[inline(never)]
pub unsafe fn is_put_off(
    info: *mut siginfo_t,
    context: &mut ucontext_t,
    site: Option<&Registers>,
    stubs: core::ops::Range<usize>,
) -> bool {
    let at = interrupted_registers(context).0.ip as usize;
    // SAFETY: the caller's promise. The information is the handler's to change.
    unsafe {
        let origin = &mut *info.cast::<Origin>();
        if origin.code == libc::SI_TIMER {
            let _ = sys::call(libc::SYS_timer_delete, [origin.id as usize]);
            (origin.code, origin.id) = (libc::SI_TKILL, sys::pid());
        }
        let is_ready = match own_image().contains(&at) {
            true => site.and_then(|site| abandon_call(context, site)).is_some(),
            // A call that the program makes in a stub could wait there for ever.
            false => !stubs.contains(&at) || is_at_syscall(at),
        };
        !is_ready && origin.code == libc::SI_TKILL && send_later(SIGNAL.load(Relaxed)).is_some()
    }
}

fn send_later(signal: c_int) -> Option<usize> {
    wakeline_recorder::allows_optional_calls().then_some(())?;
    // SAFETY: zero bytes are a valid event, and the pointers are to what the calls take.
    unsafe {
        let mut event: libc::sigevent = zeroed();
        (event.sigev_signo, event.sigev_notify) = (signal, libc::SIGEV_THREAD_ID);
        event.sigev_notify_thread_id = sys::tid() as c_int;
        let (mut timer, once) = (0u32, [0, 0, 0, DELAY_NS]);
        let clock = libc::CLOCK_MONOTONIC as usize;
        sys::call(
            libc::SYS_timer_create,
            [clock, &raw const event as usize, &raw mut timer as usize],
        )
        .ok()?;
        sys::call(
            libc::SYS_timer_settime,
            [timer as usize, 0, &raw const once as usize],
        )
        .ok()
    }
}
