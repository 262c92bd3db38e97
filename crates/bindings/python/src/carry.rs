//! Work that is handed to another task, thread or process, and nests where that was done.
//!
//! The work itself is called from `_carry.py`. CPython ends a daemon thread by unwinding it, which
//! aborts the process if it meets a frame of this module.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use wakeline_sdk::{Context, Flow, OwnedName};

use crate::flows::{self, events, idle};
use crate::portable::Link;

/// Has `_executors.py` do its work, once something may take spans.
pub(crate) fn install(py: Python<'_>) -> PyResult<()> {
    if wakeline_sdk::is_enabled() {
        py.import("wakeline._executors")?.call_method0("install")?;
    }
    Ok(())
}

/// A [`Context`] that can be pickled: a span with its name, and the names of scopes.
type Place = (Option<(Link, String)>, Vec<String>);

fn place_of(context: &Context) -> Place {
    let text = |name: &OwnedName| name.name().as_str().to_owned();
    let span = (context.span.as_ref()).map(|(link, name)| (Link(*link), text(name)));
    (span, context.scopes.iter().map(text).collect())
}

/// The caller's span and scopes, or None if there is nothing to carry.
#[pyfunction]
pub(crate) fn place(py: Python<'_>) -> Option<Place> {
    let context = Context::current();
    (context != Context::default() || events::needs_preparing(py)).then(|| place_of(&context))
}

/// The frame of the task that holds up this thread's event loop, and its span.
#[pyfunction]
pub(crate) fn awaiting(py: Python<'_>) -> Option<(Bound<'_, PyAny>, Place)> {
    idle::awaiting(py).map(|(frame, context)| (frame, place_of(&context)))
}

/// A context manager that puts a plain function inside a span and scopes.
#[pyclass(frozen, module = "wakeline._native")]
pub(crate) struct Inside(Mutex<Flow>);

impl Inside {
    fn flow(&self) -> MutexGuard<'_, Flow> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Inside {
    #[new]
    fn new(span: Option<(Bound<'_, Link>, String)>, scopes: Vec<String>) -> Self {
        Self(Mutex::new(Flow::inside(&Context {
            span: span.map(|(link, name)| (link.get().0, OwnedName::new(&name))),
            scopes: scopes.iter().map(|name| OwnedName::new(name)).collect(),
        })))
    }

    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        events::prepare_thread(py)?;
        self.flow().resume();
        Ok(())
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) {
        self.flow().suspend();
    }
}

#[pyfunction]
pub(crate) fn carry_into_task(coroutine: &Bound<'_, PyAny>, is_loop_running: bool) -> PyResult<()> {
    thread_local! {
        /// Where the thread was as it started its loop.
        static AROUND_LOOP: RefCell<Context> = RefCell::default();
    }
    if !is_loop_running {
        flows::idle::set_main(coroutine)?;
    }
    let context = Context::current();
    // The thread stays there while the loop runs. Not to hold that again spares 3.11 its hook.
    let is_around_loop = !events::has_monitoring(coroutine.py())
        && AROUND_LOOP.try_with(|around| {
            if !is_loop_running {
                around.replace(context.clone());
            }
            *around.borrow() == context
        }) == Ok(true);
    match is_around_loop || context == Context::default() {
        true => Ok(()),
        false => flows::hold_for_task(coroutine, &context),
    }
}
