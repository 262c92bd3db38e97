//! Another library may carry out one interposed function by calling a second, such as `open` by
//! `openat`. The program has made one call, so only the first is recorded.

use core::cell::Cell;

use wakeline_recorder::{is_in_call, sys};
use wakeline_spool_format::{Call, Layer};
use wakeline_unwind::{Registers, find_module, leave_hidden_frames};

use super::next::Next;

/// A call that is being recorded. All-zero bytes are none.
#[derive(Clone, Copy)]
pub struct Outer {
    call: Call,
    /// About where its frame is, or 0.
    stack: u64,
    /// Whether its interposer has yet to start.
    is_pending: bool,
}

wakeline_recorder::zeroed_thread_local! {
    fn outer() -> Cell<Outer> = unsafe "wakeline_outer_call"
}

/// Whether an interposer must first [`enter`] its call, and then start again. It looks only at
/// memory that the call touches anyway.
#[inline(always)]
pub fn is_to_be_announced(call: Call, hidden: &Next) -> bool {
    #[cold]
    #[inline(never)]
    fn take_pending() -> bool {
        let mut known = outer().get();
        let is_pending = core::mem::take(&mut known.is_pending);
        outer().set(known);
        is_pending
    }
    call.layer() == Layer::Posix
        && (hidden.is_interposer() || outer().get().stack != 0)
        && !take_pending()
}

/// Gives what to [`leave`] the call with, or `None` if it repeats the one in progress.
#[inline(never)]
pub fn enter(call: Call) -> Option<Outer> {
    let (before, here) = (outer().get(), Registers::here());
    let is_alike = before.stack != 0 && before.call != call && before.call.op() == call.op();
    if is_alike && is_in_call() && !sys::without_signals(|| is_in_later_handler(&here, before)) {
        return None;
    }
    let stack = here.sp;
    outer().set(Outer {
        call,
        stack,
        is_pending: true,
    });
    Some(before)
}

#[inline(always)]
pub fn leave(before: Outer) {
    outer().set(before);
}

/// Whether a signal has interrupted `call`, and has led `here`.
fn is_in_later_handler(here: &Registers, call: Outer) -> bool {
    let is_ordinary =
        |&mut pc: &mut u64| find_module(pc).is_none_or(|it| it.handler_return_at(pc).is_none());
    // SAFETY: the caller's frame took the registers.
    let signal = unsafe { leave_hidden_frames(here, None, &is_ordinary) };
    signal.is_some_and(|signal| !(here.sp..signal.sp).contains(&call.stack))
}
