//! Blocks that follow their logical task through `await` and `yield`.
//!
//! A block is always begun on its thread. If a generator or coroutine can stop inside it, that frame
//! **holds** it in a [`Flow`], which is suspended and resumed as the frame is. [`frames`] finds the
//! frame, and [`events`] hears from the interpreter.

pub(crate) mod events;
mod frames;
pub(crate) mod idle;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyWeakrefReference};
use wakeline_sdk::{Context, Flow};

use frames::Frame;
use idle::Origin;

struct Held {
    /// Keeps the address from being used again. It is let go before the frame's variables are.
    frame: Py<PyAny>,
    flow: Flow,
    blocks: usize,
    /// Whether it is a generator whose spans have no round but their consumer's.
    joins_round: bool,
    /// `None` for a frame that cannot await.
    waiter: Option<idle::Waiter>,
    origin: Origin,
    /// For the coroutine of a task, which holds where it was created: what tells of its death.
    task: Option<Py<PyWeakrefReference>>,
}

impl Held {
    fn new(frame: &Frame<'_>, flow: Flow, origin: Origin) -> Self {
        let (yields, awaits) = frame.yields_and_awaits();
        Self {
            frame: frame.0.clone().unbind(),
            flow,
            blocks: 0,
            joins_round: yields,
            waiter: awaits.then(idle::Waiter::default),
            origin,
            task: None,
        }
    }

    fn resume(&mut self) {
        if self.joins_round {
            self.flow.join_round();
        }
        self.flow.resume();
    }
}

/// By the frame's address.
static HELD: Mutex<BTreeMap<Holder, Held>> = Mutex::new(BTreeMap::new());

fn held() -> MutexGuard<'static, BTreeMap<Holder, Held>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// Frames whose flows were resumed for an inner frame that was thrown into, after that frame.
    static LENT: RefCell<Vec<(Holder, Holder)>> = const { RefCell::new(Vec::new()) };
}

/// The frame that holds a block.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Holder(pub usize);

impl Holder {
    /// The block stays on its thread.
    pub const NONE: Self = Self(0);

    fn of(frame: &Frame<'_>) -> Self {
        Self(frame.0.as_ptr().addr())
    }

    /// To be called before a block begins, and to be [released](Self::release) when it ends. A block
    /// that is given a round or a span to be in `sets_round`.
    #[inline]
    pub fn of_new_block(py: Python<'_>, sets_round: bool) -> PyResult<Self> {
        match frames::is_in_plain_function(py) {
            true => Ok(Self::NONE),
            // While the interpreter shuts down nothing can be imported, and the block must still run.
            false => Self::hold(py, sets_round).or_else(|error| {
                match error.is_instance_of::<PyException>(py) {
                    true => Ok(Self::NONE),
                    false => Err(error),
                }
            }),
        }
    }

    #[cold]
    fn hold(py: Python<'_>, sets_round: bool) -> PyResult<Self> {
        let Some(frame) = frames::owner(py)? else {
            return Ok(Self::NONE);
        };
        if !events::watch(&frame)? {
            return Ok(Self::NONE);
        }
        let (holder, task) = (Self::of(&frame), Self::of(&frame.outermost_awaiting()));
        let mut all = held();
        let origin = Origin::of_task(task, all.get(&task).map(|it| it.origin));
        let held =
            (all.entry(holder)).or_insert_with(|| Held::new(&frame, Flow::default(), origin));
        held.blocks += 1;
        held.resume();
        held.joins_round &= !sets_round;
        Ok(holder)
    }

    /// Runs `work`, which must not call Python, with the block on this thread.
    #[inline]
    pub fn with_block<T>(self, work: impl FnOnce() -> T) -> T {
        if self == Self::NONE {
            return work();
        }
        let mut all = held();
        let Some(Held { flow, .. }) = all.get_mut(&self).filter(|it| !it.flow.is_running()) else {
            return work();
        };
        flow.resume();
        let result = work();
        flow.suspend();
        result
    }

    /// Says that the block has ended.
    #[inline]
    pub fn release(self, py: Python<'_>) {
        if self != Self::NONE {
            self.let_go(py, |held| held.blocks = held.blocks.saturating_sub(1));
        }
    }

    /// Forgets the frame if it holds nothing after the change.
    #[cold]
    fn let_go(self, py: Python<'_>, change: impl FnOnce(&mut Held)) {
        let mut all = held();
        let is_empty = all.get_mut(&self).is_some_and(|held| {
            change(held);
            held.blocks == 0 && held.task.is_none()
        });
        let gone = is_empty.then(|| all.remove(&self)).flatten();
        // The last reference to a frame can run any code.
        drop(all);
        if let Some(held) = gone {
            held.frame.drop_ref(py);
        }
    }

    fn resume(self) {
        if let Some(held) = held().get_mut(&self) {
            held.resume();
        }
    }

    fn has_borrowed(self) -> bool {
        LENT.try_with(|lent| lent.borrow().last().is_some_and(|it| it.0 == self)) == Ok(true)
    }

    /// Says whether it is a task's.
    fn suspend(self) -> bool {
        let mut all = held();
        let is_task = all.get_mut(&self).is_some_and(|held| {
            held.flow.suspend();
            if let Some(waiter) = &mut held.waiter {
                let span = held.flow.span().filter(|_| held.blocks > 0);
                waiter.set(self, held.origin, span.map(|(link, _)| link));
            }
            held.task.is_some()
        });
        let _ = LENT.try_with(|lent| {
            while let Some((_, outer)) = lent.borrow_mut().pop_if(|it| it.0 == self) {
                all.entry(outer).and_modify(|held| held.flow.suspend());
            }
        });
        is_task
    }

    fn end_task(self, py: Python<'_>) {
        let mut task = None;
        self.let_go(py, |held| task = held.task.take());
        if let Some(reference) = task {
            reference.drop_ref(py);
        }
    }
}

/// An exception goes straight to the innermost of the frames that await each other. The others do
/// not run, but their blocks are around what it does. Says whether there are any.
fn resume_awaiting(inner: &Frame<'_>) -> bool {
    let (mut stopped, mut next) = (Vec::new(), inner.caller());
    while let Some(frame) = next.filter(Frame::can_stop) {
        match held().get(&Holder::of(&frame)) {
            Some(held) if held.flow.is_running() => break,
            Some(_) => stopped.push(Holder::of(&frame)),
            None => {}
        }
        next = frame.caller();
    }
    for outer in stopped.iter().rev() {
        if (LENT.try_with(|lent| lent.borrow_mut().push((Holder::of(inner), *outer)))).is_ok() {
            outer.resume();
        }
    }
    !stopped.is_empty()
}

/// Has each step of a coroutine that is about to become a task run inside `context`.
pub(crate) fn hold_for_task(coroutine: &Bound<'_, PyAny>, context: &Context) -> PyResult<()> {
    let py = coroutine.py();
    let frame = Frame(coroutine.getattr(pyo3::intern!(py, "cr_frame"))?);
    let holder = Holder::of(&frame);
    if frame.0.is_none() || held().contains_key(&holder) || !events::watch(&frame)? {
        return Ok(());
    }
    let died = PyCFunction::new_closure(py, None, None, move |it, _| holder.end_task(it.py()))?;
    let task = PyWeakrefReference::new_with(coroutine, died)?;
    let inside = context
        .span
        .as_ref()
        .map(|(link, _)| Origin::Span(link.id()));
    let mut new = Held::new(
        &frame,
        Flow::inside(context),
        Origin::of_task(holder, inside),
    );
    new.task = Some(task.unbind());
    // What it replaces is dropped once the lock is free.
    let _replaced = held().insert(holder, new);
    Ok(())
}
