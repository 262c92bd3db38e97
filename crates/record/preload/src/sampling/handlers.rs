//! Keeping clear of the program's own signal stacks, handlers and profilers. Nothing is recorded.

use core::ffi::{c_int, c_void};
use core::ops::Range;

use libc::{sigset_t, stack_t};
use wakeline_recorder::{in_vfork_child, sys};

use super::actions::{self, bit};
use super::stacks;
use super::threads::own_timer;
use super::timers::{self, SIGNAL};

/// The word of a set that the kernel uses.
fn word(set: *mut sigset_t) -> *mut u64 {
    set.cast()
}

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
    // SAFETY: the call has succeeded with both pointers.
    unsafe {
        if result == 0 && !new.is_null() {
            stacks::note_set(new.read_unaligned().ss_sp.addr());
        }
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
    if stacks::is_borrowing(range) && timers::are_ours() {
        own_timer().get().inspect(|timer| timer.set(0));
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
            actions::adapt(&mut action.sa_flags, &mut *word(&raw mut action.sa_mask));
            action.sa_sigaction
        });
        let result = real(action.as_ref().map_or(new, core::ptr::from_ref));
        if result == 0
            && !old.is_null()
            && actions::is_adapted(signal, (&raw const (*old).sa_sigaction).read_unaligned())
        {
            let (flags, mask) = (&raw mut (*old).sa_flags, word(&raw mut (*old).sa_mask));
            flags.write_unaligned(flags.read_unaligned() | libc::SA_ONSTACK);
            mask.write_unaligned(mask.read_unaligned() & !bit(SIGNAL));
        }
        if result == 0 && action.is_some() {
            actions::note(signal, handler);
        }
        result
    }
}

/// A program that jumps out of a handler then unblocks its signal, and knows nothing of ours.
///
/// # Safety
///
/// `set` is null or readable, as libc requires.
#[inline(always)]
unsafe fn before_masking(how: c_int, set: *mut sigset_t) {
    let holding = actions::holding();
    // SAFETY: the caller's promise, and the kernel's sets are one word.
    unsafe {
        if how == libc::SIG_UNBLOCK
            && holding != 0
            && !set.is_null()
            && word(set).read_unaligned() & holding != 0
        {
            let ours = bit(SIGNAL);
            let arguments = [how as usize, &raw const ours as usize, 0, 8];
            let _ = sys::call(libc::SYS_rt_sigprocmask, arguments);
        }
    }
}

interpose! {
    sigaltstack (new: *const stack_t, old: *mut stack_t) -> c_int
        = |next| changing_stack(new, old, || next(new, old));
    sigaction | __sigaction (signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int
        = |next| setting_action(signal, new, old, |new| next(signal, new, old));
    sigprocmask | pthread_sigmask (how: c_int, set: *mut sigset_t, old: *mut sigset_t) -> c_int = |next| {
        before_masking(how, set);
        next(how, set, old)
    };
    // These timers fire on the same ticks as ours. With its signal blocked by our handler, a profiler
    // would find another thread running, and might interrupt a call there.
    setitimer (which: c_int, new: *const c_void, old: *mut c_void) -> c_int = |next| {
        if which != libc::ITIMER_REAL {
            timers::stop();
        }
        next(which, new, old)
    };
}
