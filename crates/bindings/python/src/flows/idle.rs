//! Whom an event loop's idle time belongs to.
//!
//! While a loop waits, no task runs, but the program is held up by one of them. The thread then
//! visits the span of a task that awaits: of those in the highest round, the one that began last.
//! A task that was created before the main task's innermost span is in the background, and does not count.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use wakeline_sdk::{Context, Link};

use super::frames::Frame;
use super::{Holder, held};

/// Generators that have stopped at a `yield` are passed over, up to so many.
const MOST_CANDIDATES: usize = 32;

/// Where a task was created.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// In the span with this id, or 0.
    Span(u64),
    /// It is the one that its loop is run for.
    Main,
}

thread_local!(static MAIN: Cell<Holder> = const { Cell::new(Holder::NONE) });

impl Origin {
    pub fn of_task(task: Holder, known: Option<Self>) -> Self {
        match MAIN.try_with(Cell::get) == Ok(task) {
            true => Self::Main,
            false => known.unwrap_or(Self::Span(0)),
        }
    }
}

/// Says that the thread is about to run its loop for this coroutine.
pub(crate) fn set_main(coroutine: &Bound<'_, PyAny>) -> PyResult<()> {
    let frame = Frame(coroutine.getattr(pyo3::intern!(coroutine.py(), "cr_frame"))?);
    let _ = MAIN.try_with(|main| main.set(Holder::of(&frame)));
    Ok(())
}

/// A thread, whether it is the main task, and a span's round and id. A thread's ids rise.
type Candidate = ((usize, bool), Option<u64>, u64, Holder);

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
    pub fn set(&mut self, holder: Holder, origin: Origin, span: Option<Link>) {
        let group = (this_thread(), origin == Origin::Main);
        let new = span.map(|link| (group, link.round(), link.id(), holder));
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
        self.set(Holder::NONE, Origin::Main, None);
    }
}

/// The frame of the task that holds up this thread's loop, and its span.
pub(crate) fn awaiting(py: Python<'_>) -> Option<(Bound<'_, PyAny>, Context)> {
    let main = newest(py, true, |_, _| true);
    let own = main.as_ref().map(|it| it.0);
    let is_awaited = |round, origin| {
        own.is_none_or(|(_, own_round, id, _)| (round, origin) >= (own_round, Origin::Span(id)))
    };
    let (_, frame, context) = newest(py, false, is_awaited).or(main)?;
    Some((frame, context))
}

/// Of the main task's frames or of the others', the last that awaits and has a round and an origin
/// that count.
fn newest(
    py: Python<'_>,
    is_main: bool,
    counts: impl Fn(Option<u64>, Origin) -> bool,
) -> Option<(Candidate, Bound<'_, PyAny>, Context)> {
    let group = (this_thread(), is_main);
    let mut end = (group, Some(u64::MAX), u64::MAX, Holder(usize::MAX));
    for _ in 0..MOST_CANDIDATES {
        let range = (Included((group, None, 0, Holder::NONE)), Excluded(end));
        end = *candidates().range(range).next_back()?;
        let found = held().get(&end.3).and_then(|held| {
            let (link, name) = held.flow.span().filter(|_| counts(end.1, held.origin))?;
            Some((Frame(held.frame.bind(py).clone()), (link, name.clone())))
        });
        if let Some((frame, span)) = found.filter(|(frame, _)| frame.is_awaiting()) {
            let (span, scopes) = (Some(span), Vec::new());
            return Some((end, frame.0, Context { span, scopes }));
        }
    }
    None
}
