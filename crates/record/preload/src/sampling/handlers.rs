//! Keeping clear of the program's own signal stacks, handlers and profilers. Nothing is recorded.

use core::ffi::{c_int, c_void};
use core::ops::Range;

use libc::stack_t;
use wakeline_recorder::{in_vfork_child, sys};

use super::threads::own_timer;
use super::timers::{self, SIGNAL};
use super::{actions, stacks};

/// Runs `real`, a `sigaltstack`, as if our stack were not there.
///
/// # Safety
///
/// `real` writes to `old`, unless that is null, if it succeeds.
#[inline(always)]
pub unsafe fn changing_stack(
    new: *const stack_t,
    old: *mut stack_t,
    real: impl FnOnce() -> c_int,
) -> c_int {
    if !new.is_null() && !in_vfork_child() {
        actions::expect_program_stacks();
    }
    let timer = own_timer().get();
    let changing = timer.filter(|_| !new.is_null() && timers::are_ours());
    changing.inspect(|timer| timer.set(0));
    // The kernel refuses to change a stack that is in use.
    let (here, ours) = (0u8, timer.map(|timer| timer.stack().ss_sp.addr()));
    let result = match ours.map(|ours| (&raw const here).addr().wrapping_sub(ours)) {
        Some(..timers::STACK_BYTES) => sys::without_signals(real),
        _ => real(),
    };
    // SAFETY: the call has succeeded with that pointer.
    unsafe {
        if result == 0 && !old.is_null() && Some(old.read_unaligned().ss_sp.addr()) == ours {
            old.write_unaligned(stacks::NONE);
        }
    }
    changing.inspect(|timer| sys::without_signals(|| stacks::resume(timer)));
    result
}

/// To be called before `range` is unmapped, which may hold a stack that is still registered.
#[inline(always)]
pub fn notice_unmapping(range: &Range<usize>) {
    if stacks::forget_mapping(range) && stacks::has_borrowed() && timers::are_ours() {
        own_timer()
            .get()
            .inspect(|timer| sys::without_signals(|| stacks::resume(timer)));
    }
}

/// To be called before the action of `signal` is set where libc does not refuse ours.
pub fn before_raw_action(signal: c_int, action: usize) {
    if signal == SIGNAL && action != 0 {
        timers::stop();
    }
}

/// Runs `real`, a `sigaction`, with the action [adapted](actions) if need be.
///
/// # Safety
///
/// As for `sigaction`, which reads and writes through both pointers itself.
#[inline(always)]
unsafe fn setting_action(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
    real: impl FnOnce(*const libc::sigaction) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let mut action = (!new.is_null() && !in_vfork_child()).then(|| new.read_unaligned());
        let on_stack = (action.as_mut())
            .filter(|it| it.sa_flags & libc::SA_ONSTACK != 0 && it.sa_sigaction > libc::SIG_IGN);
        let handler = on_stack.map_or(0, |action| {
            if signal == libc::SIGSEGV {
                actions::expect_program_stacks();
            }
            actions::adapt(&mut action.sa_flags);
            action.sa_sigaction
        });
        let result = real(action.as_ref().map_or(new, core::ptr::from_ref));
        if result == 0
            && !old.is_null()
            && actions::is_adapted(signal, (&raw const (*old).sa_sigaction).read_unaligned())
        {
            let flags = &raw mut (*old).sa_flags;
            flags.write_unaligned(flags.read_unaligned() | libc::SA_ONSTACK);
        }
        if result == 0 && action.is_some() {
            actions::note(signal, handler);
            // It may need all of its stack, with no room for a sample.
            if stacks::has_borrowed() && !actions::are_all_for_crashes() {
                timers::stop();
            }
        }
        result
    }
}

interpose! {
    sigaltstack (new: *const stack_t, old: *mut stack_t) -> c_int
        = |next| changing_stack(new, old, || next(new, old));
    sigaction | __sigaction (signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int
        = |next| setting_action(signal, new, old, |new| next(signal, new, old));
    // These timers fire on the same ticks as ours. With its signal blocked by our handler, a profiler
    // would find another thread running, and might interrupt a call there.
    setitimer (which: c_int, new: *const c_void, old: *mut c_void) -> c_int = |next| {
        if which != libc::ITIMER_REAL {
            timers::stop();
        }
        next(which, new, old)
    };
}
