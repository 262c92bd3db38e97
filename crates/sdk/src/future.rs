//! Spans, scopes, measurements and runs that follow a future, on any executor.

use std::pin::Pin;
use std::task::{self, Poll};

use crate::tasks::{self, Task};
use crate::{Context, Flow, Name, OwnedName, Span, counters, scopes};

/// Lets a future take what it has open with it, off the thread at each `.await` and onto the thread
/// that polls it next. That holds for the guards that it keeps across `.await` as well.
///
/// ```
/// use wakeline_sdk::{Builder, FutureExt};
///
/// async fn fetch() {}
/// let step = fetch().in_scope("fetch").in_span(Builder::new("step").round(3).start());
/// ```
pub trait FutureExt: Future + Sized {
    /// Runs it inside the caller's span and scopes, as is wanted for a future that is spawned.
    fn in_current_context(self) -> impl Future<Output = Self::Output> {
        Followed {
            flow: Flow::inside(&Context::current()),
            future: Some(self),
        }
    }

    /// Runs it inside `span`, which ends when the future does or is dropped.
    fn in_span(self, span: Span) -> impl Future<Output = Self::Output> {
        around(self, move || {
            let token = span.attach();
            move || drop((crate::end(token), span))
        })
    }

    /// Runs it inside a scope, from its first poll.
    fn in_scope(self, name: &str) -> impl Future<Output = Self::Output> + use<Self> {
        let name = OwnedName::from(Name::new(name));
        around(self, move || {
            let token = scopes::begin(&name);
            move || _ = scopes::end(token)
        })
    }

    /// Runs it inside a span whose counters count only while it is polled.
    fn measured(self, name: &str) -> impl Future<Output = Self::Output> + use<Self> {
        let name = OwnedName::from(Name::new(name));
        around(self, move || {
            let token = counters::begin(&name);
            move || _ = counters::end(token)
        })
    }

    /// Times it, from its first poll, as a run of `task`.
    fn in_task(self, task: Task) -> impl Future<Output = Self::Output> {
        around(self, move || {
            let token = task.begin();
            move || _ = tasks::end(token)
        })
    }
}

impl<F: Future> FutureExt for F {}

/// A guard that, unlike the others, can move between threads with its future.
struct Ending<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for Ending<F> {
    fn drop(&mut self) {
        if let Some(end) = self.0.take() {
            end();
        }
    }
}

/// `begin` opens something at the first poll, and gives what ends it.
fn around<F: Future, E: FnOnce()>(
    future: F,
    begin: impl FnOnce() -> E,
) -> impl Future<Output = F::Output> {
    Followed {
        flow: Flow::default(),
        future: Some(async move {
            let _ending = Ending(Some(begin()));
            future.await
        }),
    }
}

struct Followed<F> {
    flow: Flow,
    /// Pinned with the whole, and `None` only while that is dropped.
    future: Option<F>,
}

/// Runs `work` as one step of `flow`, which a panic ends too.
fn step<T>(flow: &mut Flow, work: impl FnOnce() -> T) -> T {
    flow.resume();
    let _ending = Ending(Some(|| flow.suspend()));
    work()
}

impl<F: Future> Future for Followed<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is never moved: it is only polled, and dropped where it is.
        let (flow, future) = unsafe {
            let Self { flow, future } = self.get_unchecked_mut();
            (flow, Pin::new_unchecked(future).as_pin_mut())
        };
        step(flow, || future.map_or(Poll::Pending, |it| it.poll(context)))
    }
}

impl<F> Drop for Followed<F> {
    /// The guards of a future that is cancelled must find their spans on the thread.
    fn drop(&mut self) {
        step(&mut self.flow, || self.future = None);
    }
}
