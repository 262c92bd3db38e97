//! Work that is handed to another task, thread or process, and nests where that was done.

use std::cell::RefCell;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use wakeline_sdk::{Context, Flow, OwnedName};

use crate::flows::{self, events};
use crate::portable::Link;

/// Has `_executors.py` do its work, once something may take spans.
pub(crate) fn install(py: Python<'_>) -> PyResult<()> {
    if wakeline_sdk::is_enabled() {
        py.import("wakeline._executors")?.call_method0("install")?;
    }
    Ok(())
}

/// A function that runs inside a span and scopes. It can be pickled if the function can.
#[pyclass(frozen, module = "wakeline._native")]
pub(crate) struct Carried {
    function: Py<PyAny>,
    context: Context,
}

#[pymethods]
impl Carried {
    #[new]
    fn new(
        function: Py<PyAny>,
        span: Option<(Bound<'_, Link>, String)>,
        scopes: Vec<String>,
    ) -> Self {
        let context = Context {
            span: span.map(|(link, name)| (link.get().0, OwnedName::new(&name))),
            scopes: scopes.iter().map(|name| OwnedName::new(name)).collect(),
        };
        Self { function, context }
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let Self { function, context } = this.get();
        let span = (context.span.as_ref()).map(|(link, name)| (Link(*link), name.name().as_str()));
        let scopes = Vec::from_iter(context.scopes.iter().map(|name| name.name().as_str()));
        (this.get_type(), (function, span, scopes)).into_pyobject(this.py())
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__(
        &self,
        args: &Bound<'_, PyTuple>,
        kwargs: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Py<PyAny>> {
        events::prepare_thread(args.py())?;
        let mut flow = Flow::inside(&self.context);
        flow.resume();
        let result = self.function.call(args.py(), args, kwargs);
        flow.suspend();
        result
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.function)
    }
}

/// The function, made to run inside the caller's span and scopes wherever it is called.
#[pyfunction(signature = (function, /))]
pub(crate) fn carry(function: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    let (py, context) = (function.py(), Context::current());
    if context == Context::default() && !events::needs_preparing(py) {
        return Ok(function);
    }
    let function = function.unbind();
    Ok(Bound::new(py, Carried { function, context })?.into_any())
}

#[pyfunction]
pub(crate) fn carry_into_task(coroutine: &Bound<'_, PyAny>, is_loop_running: bool) -> PyResult<()> {
    thread_local! {
        /// Where the thread was as it started its loop.
        static AROUND_LOOP: RefCell<Context> = RefCell::default();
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
