//! Calls that wait. Each is recorded with its stack and what it waits for, and only summed.

mod descriptors;
mod sleeps;
mod sockets;
mod threads;

use core::cell::Cell;

use wakeline_recorder::{CallArgs, FileName, active, clock, has_parent_call, with_writer};
use wakeline_spool_format::{Call, Op, Outcome, Wait};

use crate::sampling;
pub use threads::futex_may_block;

wakeline_recorder::zeroed_thread_local! {
    fn is_main_thread() -> Cell<bool> = unsafe "wakeline_is_main_thread"
}

/// To be called on a process's first thread.
pub fn note_main_thread() {
    is_main_thread().set(true);
}

/// Whether the calling thread's waits for other threads are recorded. The run follows those of main
/// threads. Those of a thread that waits for pages must be told from that.
#[inline(always)]
fn is_followed() -> bool {
    is_main_thread().get() || sampling::has_faulted()
}

/// Runs `real`, which waits for this if it does at all.
#[inline(always)]
pub fn waiting<T: Copy>(wait: Option<Wait>, real: impl Fn() -> T) -> T {
    let is_wanted = |wait: &Wait| match wait {
        Wait::Threads => is_followed(),
        // A thread that does nothing else is not worth a slot of the spool.
        Wait::Time => is_followed() || wakeline_recorder::has_recorded(),
        Wait::LocalSocket | Wait::RemoteSocket | Wait::Requests => true,
    };
    match wait.filter(|wait| is_wanted(wait) && !has_parent_call() && active()) {
        Some(wait) => recording(wait, &real),
        None => real(),
    }
}

/// Runs `real`, which waits for other threads or processes if it `may_block`.
#[inline(always)]
pub fn for_others<T: Copy>(may_block: impl FnOnce() -> bool, real: impl Fn() -> T) -> T {
    waiting(
        (is_followed() && may_block()).then_some(Wait::Threads),
        real,
    )
}

/// One copy serves all these calls, which keeps the library small.
#[inline(never)]
fn recording<T: Copy>(wait: Wait, real: &dyn Fn() -> T) -> T {
    with_writer(
        #[inline(always)]
        |writer| {
            writer.begin(&CallArgs::new(Call::wait, Op::Other, FileName::Wait(wait)));
            let result = real();
            writer.returned(clock::ticks(), &Outcome::default());
            result
        },
    )
}
