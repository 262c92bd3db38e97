//! Whom an event loop's idle time belongs to.
//!
//! While a loop waits, no task runs, but the program is held up by one of them. The thread then
//! visits the span of a task that awaits: of those in the highest round, the one that began last.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use wakeline_sdk::{Context, Link};

use super::frames::Frame;
use super::{Holder, held};

/// Generators that have stopped at a `yield` are passed over, up to so many.
const MOST_CANDIDATES: usize = 32;

/// A thread, and a span's round and id. A thread's ids rise.
type Candidate = (usize, Option<u64>, u64, Holder);

static CANDIDATES: Mutex<BTreeSet<Candidate>> = Mutex::new(BTreeSet::new());

fn candidates() -> MutexGuard<'static, BTreeSet<Candidate>> {
    CANDIDATES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn this_thread() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}

/// Keeps a frame among the candidates.
#[derive(Default)]
pub(super) struct Waiter(Option<Candidate>);

impl Waiter {
    /// Says in which span, if any, the frame has stopped on this thread.
    pub fn set(&mut self, holder: Holder, span: Option<Link>) {
        let new = span.map(|link| (this_thread(), link.round(), link.id(), holder));
        let old = std::mem::replace(&mut self.0, new);
        if old != new {
            let mut candidates = candidates();
            old.map(|old| candidates.remove(&old));
            candidates.extend(new);
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.set(Holder::NONE, None);
    }
}

/// The frame of the task that holds up this thread's loop, and its span.
pub(crate) fn awaiting(py: Python<'_>) -> Option<(Bound<'_, PyAny>, Context)> {
    let first = |thread| (thread, None, 0, Holder::NONE);
    let mut end = first(this_thread() + 1);
    for _ in 0..MOST_CANDIDATES {
        let range = (Included(first(this_thread())), Excluded(end));
        end = *candidates().range(range).next_back()?;
        let found = held().get(&end.3).and_then(|held| {
            let (link, name) = held.flow.span()?;
            Some((Frame(held.frame.bind(py).clone()), (link, name.clone())))
        });
        if let Some((frame, span)) = found.filter(|(frame, _)| frame.is_awaiting()) {
            let (span, scopes) = (Some(span), Vec::new());
            return Some((frame.0, Context { span, scopes }));
        }
    }
    None
}
