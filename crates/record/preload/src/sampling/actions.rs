//! The program's handlers that ask for an alternate stack.
//!
//! While the program has no such stack they must not land on ours, so the kernel is not told that
//! they ask. The program reads back what it set.

use core::ffi::c_int;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use wakeline_recorder::sys;

use super::signal::exchange;
use super::timers;

/// For each signal from 1, the handler that asked, or 0.
static HANDLERS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; _];
/// A bit for each signal that has ever had one.
static ASKED: AtomicU64 = AtomicU64::new(0);
static HAS_PROGRAM_STACKS: AtomicBool = AtomicBool::new(false);

const fn bit(signal: c_int) -> u64 {
    1u64.wrapping_shl(signal.wrapping_sub(1) as u32)
}

fn handler_of(signal: c_int) -> Option<&'static AtomicUsize> {
    HANDLERS.get((signal as usize).wrapping_sub(1))
}

/// Whether the program has, or may have, alternate stacks of its own.
pub fn has_program_stacks() -> bool {
    HAS_PROGRAM_STACKS.load(SeqCst)
}

/// Changes the flags of such a handler.
pub fn adapt(flags: &mut c_int) {
    match timers::has_stacks() && !has_program_stacks() {
        true => *flags &= !libc::SA_ONSTACK,
        false => *flags |= libc::SA_ONSTACK,
    }
}

/// To be called once `signal` has this handler, or with 0 any action that does not ask.
pub fn note(signal: c_int, handler: usize) {
    handler_of(signal).inspect(|known| known.store(handler, SeqCst));
    if handler != 0 {
        ASKED.fetch_or(bit(signal), SeqCst);
    }
}

/// Whether the kernel's action for `signal`, which has this handler, may differ from the program's.
pub fn is_adapted(signal: c_int, handler: usize) -> bool {
    timers::has_stacks()
        && handler != 0
        && handler_of(signal).is_some_and(|it| it.load(SeqCst) == handler)
}

/// Whether only the handlers of bad accesses to memory have asked.
pub fn are_all_for_crashes() -> bool {
    ASKED.load(SeqCst) & !(bit(libc::SIGSEGV) | bit(libc::SIGBUS)) == 0
}

/// Adapts the handlers that are installed already.
pub fn adapt_all() {
    for signal in (1..=64).filter(|signal| ASKED.load(SeqCst) & bit(*signal) != 0) {
        if let Some(mut action) = exchange(signal, None).filter(|it| is_adapted(signal, it.handler))
        {
            adapt(&mut action.flags);
            exchange(signal, Some(&action));
        }
    }
}

/// To be called before the program sets an alternate stack, or handles `SIGSEGV` on one. Runtimes
/// that do the second, as Go's does, may do the first without libc.
#[inline(never)]
pub fn expect_program_stacks() {
    if !HAS_PROGRAM_STACKS.swap(true, SeqCst) && timers::has_stacks() {
        sys::without_signals(adapt_all);
    }
}
