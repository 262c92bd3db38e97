//! Whom an event loop's idle time belongs to.
//!
//! While a loop waits, no task runs, but the program is held up by one of them. The thread then
//! visits the span of a task that awaits: of those in the highest round, the one that began last.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use wakeline_sdk::{Context, Flow, Link};

use super::frames::Frame;
use super::{Holder, held};

/// Generators that have stopped at a `yield` are passed over, up to so many.
const MOST_CANDIDATES: usize = 32;

/// A thread, and a span's round and id. A thread's ids rise.
type Place = (usize, Option<u64>, u64, Holder);

static PLACES: Mutex<BTreeSet<Place>> = Mutex::new(BTreeSet::new());

fn places() -> MutexGuard<'static, BTreeSet<Place>> {
    PLACES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn this_thread() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}

/// Keeps a frame among the candidates.
#[derive(Default)]
pub(super) struct Waiter(Option<Place>);

impl Waiter {
    /// Says in which span, if any, the frame has stopped on this thread.
    pub fn set(&mut self, holder: Holder, span: Option<Link>) {
        let new = span.map(|link| (this_thread(), link.round(), link.id(), holder));
        let old = std::mem::replace(&mut self.0, new);
        if old != new {
            let mut places = places();
            old.map(|old| places.remove(&old));
            places.extend(new);
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.set(Holder::NONE, None);
    }
}

fn awaiting(py: Python<'_>) -> Option<(Frame<'_>, Context)> {
    let first = |thread| (thread, None, 0, Holder::NONE);
    let mut end = first(this_thread() + 1);
    for _ in 0..MOST_CANDIDATES {
        let range = (Included(first(this_thread())), Excluded(end));
        end = *places().range(range).next_back()?;
        let found = held().get(&end.3).and_then(|held| {
            let (link, name) = held.flow.span()?;
            Some((Frame(held.frame.bind(py).clone()), (link, name.clone())))
        });
        if let Some((frame, span)) = found.filter(|(frame, _)| frame.is_awaiting()) {
            let (span, scopes) = (Some(span), Vec::new());
            return Some((frame, Context { span, scopes }));
        }
    }
    None
}

/// Calls a selector's `select` inside that span, and from the line of that `await`.
#[pyfunction(signature = (select, /, timeout = None))]
pub(crate) fn wait_for_events<'py>(
    select: &Bound<'py, PyAny>,
    timeout: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let may_wait = timeout.map_or(Ok(true), PyAnyMethods::is_truthy)?;
    let Some((frame, context)) = may_wait.then(|| awaiting(select.py())).flatten() else {
        return select.call1((timeout,));
    };
    let module = select.py().import("wakeline._frames")?;
    let caller = module.call_method1("caller_at", (frame.0,))?;
    let mut flow = Flow::inside(&context);
    flow.resume();
    let events = caller.call1((select, timeout));
    flow.suspend();
    // The program's tracebacks must not show a frame that it never had.
    events.inspect_err(|error| {
        let next = (error.traceback(select.py())).and_then(|it| it.getattr("tb_next").ok());
        error.set_traceback(select.py(), next.and_then(|it| it.cast_into().ok()));
    })
}
