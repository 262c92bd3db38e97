//! Letting a static program's libc cancel a thread that is inside this library.
//!
//! libc sends the thread a signal. glibc's handler then unwinds the stack, and has no table for our
//! frames. musl's asks whether the thread is at its own `syscall` instruction. So the handler is shown
//! the thread as it would be had the program made the call itself, which leaves the call unfinished in
//! the log. A thread that is anywhere else in this library gets the signal again a moment later.

use core::ffi::c_int;
use core::mem::zeroed;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicUsize};

use libc::{siginfo_t, ucontext_t};
use wakeline_arch::raw_syscall;
use wakeline_recorder::mappings::own_image;
use wakeline_recorder::sys;

use super::threads;
use crate::arch::{Action, interrupted_at, is_at_syscall};
use crate::memory;

const DELAY_NS: usize = 50_000;

static SIGNAL: AtomicI32 = AtomicI32::new(0);
static HANDLER: AtomicUsize = AtomicUsize::new(0);
static STUBS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

pub fn begin(has_glibc: bool) {
    SIGNAL.store(if has_glibc { 32 } else { 33 }, Relaxed);
}

pub fn note_stubs(stubs: Range<usize>) {
    STUBS[0].store(stubs.start, Relaxed);
    STUBS[1].store(stubs.end, Relaxed);
}

/// Makes an `rt_sigaction` that installs libc's handler, with ours before it.
#[inline(never)]
pub fn changing_action(&[signal, action, old, set_bytes, ..]: &[usize; 6]) -> Option<isize> {
    (signal as c_int == SIGNAL.load(Relaxed)).then_some(())?;
    // SAFETY: any bytes are an action.
    let mut action = unsafe { memory::read(action as *const Action) }?;
    (action.handler > libc::SIG_IGN && action.flags & libc::SA_SIGINFO != 0).then_some(())?;
    let ours = handler_entry!(before_handler);
    (action.handler != ours).then_some(())?;
    HANDLER.store(core::mem::replace(&mut action.handler, ours), Relaxed);
    let arguments = [signal, &raw const action as usize, old, set_bytes, 0, 0];
    // SAFETY: the program's own call, with a copy of its action.
    Some(unsafe { raw_syscall(libc::SYS_rt_sigaction, arguments) })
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

/// Gives the handler to run, or 0.
extern "C" fn before_handler(
    signal: c_int,
    info: *mut siginfo_t,
    context: &mut ucontext_t,
) -> usize {
    let (at, stubs) = (
        interrupted_at(context),
        STUBS[0].load(Relaxed)..STUBS[1].load(Relaxed),
    );
    // SAFETY: the kernel's information is this handler's to change. The thread's trap is live while it
    // is in a call of ours, and the library's code is surrounded by its other segments.
    unsafe {
        let origin = &mut *info.cast::<Origin>();
        if origin.code == libc::SI_TIMER {
            let _ = sys::call(libc::SYS_timer_delete, [origin.id as usize]);
            (origin.code, origin.id) = (libc::SI_TKILL, sys::pid());
        }
        let restore = |context| threads::current()?.trap.get().as_ref()?.restore(context);
        let is_ready = match own_image().contains(&at) {
            true => restore(context).is_some(),
            // A call that the program makes in a stub could wait there for ever.
            false => !stubs.contains(&at) || is_at_syscall(at),
        };
        match is_ready || origin.code != libc::SI_TKILL || send_later(signal).is_none() {
            true => HANDLER.load(Relaxed),
            false => 0,
        }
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
