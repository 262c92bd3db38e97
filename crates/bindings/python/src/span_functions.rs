//! The three calls of `with wakeline.span(…)`. They are written against the C interface, because
//! PyO3 would gather the keywords into a dictionary, and do its own bookkeeping, at each.

use std::ffi::{CStr, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::ffi::{self, PyMethodDefPointer, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::span::Span;
use crate::spares;

const DOCUMENTATION: &CStr = c"span(name, /, *, round=None, parent=None, **attributes)
--

A span, for a `with` statement or as a decorator. A bare @span takes the function's name.";

#[cold]
fn misused() -> PyErr {
    PyTypeError::new_err("span() takes a name and then keywords, as in span(\"load\", epoch=3)")
}

/// # Safety
///
/// The thread is attached.
#[inline(always)]
unsafe fn called(
    work: impl for<'py> FnOnce(Python<'py>) -> PyResult<Bound<'py, PyAny>>,
) -> *mut PyObject {
    #[cold]
    fn raise(py: Python<'_>, error: Option<PyErr>) -> *mut PyObject {
        (error.unwrap_or_else(|| PyRuntimeError::new_err("a bug in Wakeline; report it")))
            .restore(py);
        null_mut()
    }
    // SAFETY: the caller's promise.
    let py = unsafe { Python::assume_attached() };
    let work = || work(py).map_or_else(|error| raise(py, Some(error)), Bound::into_ptr);
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| raise(py, None))
}

#[inline]
fn make<'a, 'py: 'a>(
    name: &Bound<'py, PyString>,
    keys: Option<&Bound<'py, PyTuple>>,
    value_at: impl Fn(usize) -> Borrowed<'a, 'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let span = spares::take(name)?;
    // SAFETY: no Python code can reach it, and our reference keeps `take` from giving it again.
    let is_inert = unsafe { span.get().describe(|it| it.fill(name, keys, value_at)) };
    if !matches!(is_inert, Ok(true)) {
        spares::disown(&span);
    }
    is_inert.map(|_| span.into_any())
}

/// # Safety
///
/// Only for the interpreter, to call as `METH_FASTCALL | METH_KEYWORDS`.
unsafe extern "C" fn span(
    _module: *mut PyObject,
    arguments: *const *mut PyObject,
    positional: ffi::Py_ssize_t,
    keys: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the interpreter calls with the thread attached. `keys` is null or a tuple. `arguments`
    // has the positional arguments and then a value for each key. All are borrowed for the call.
    unsafe {
        called(|py| {
            if positional != 1 {
                return Err(misused());
            }
            let first = Borrowed::from_ptr(py, *arguments);
            let keys = Borrowed::from_ptr_or_opt(py, keys).map(|it| it.cast_unchecked::<PyTuple>());
            let value_at = |index: usize| Borrowed::from_ptr(py, *arguments.add(index + 1));
            if first.is_exact_instance_of::<PyString>() || first.is_instance_of::<PyString>() {
                return make(&first.cast_unchecked(), keys.as_deref(), value_at);
            }
            let name = first.getattr("__qualname__").map_err(|_| misused())?;
            let name = name.cast_into().map_err(|_| misused())?;
            make(&name, keys.as_deref(), value_at)?.call1((first,))
        })
    }
}

/// # Safety
///
/// Only for the interpreter, to call as a `METH_NOARGS` method of [`Span`].
unsafe extern "C" fn enter(this: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: the interpreter calls with the thread attached, and has checked the type.
    unsafe {
        called(|py| {
            let this = Borrowed::from_ptr(py, this);
            this.cast_unchecked::<Span>().get().enter(py)?;
            Ok(this.to_owned())
        })
    }
}

/// # Safety
///
/// The same, as `METH_FASTCALL`.
unsafe extern "C" fn exit(
    this: *mut PyObject,
    _: *mut *mut PyObject,
    _: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: as in `enter`.
    unsafe {
        called(|py| {
            Borrowed::from_ptr(py, this)
                .cast_unchecked::<Span>()
                .get()
                .exit(py)?;
            Ok(py.None().into_bound(py))
        })
    }
}

fn definition(
    name: &'static CStr,
    ml_meth: PyMethodDefPointer,
    ml_flags: c_int,
    documentation: &'static CStr,
) -> *mut ffi::PyMethodDef {
    Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: name.as_ptr(),
        ml_meth,
        ml_flags,
        ml_doc: documentation.as_ptr(),
    }))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let (py, name) = (module.py(), module.name()?);
    let class = py.get_type::<Span>();
    let function = PyMethodDefPointer {
        PyCFunctionFastWithKeywords: span,
    };
    let function = definition(
        c"span",
        function,
        ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        DOCUMENTATION,
    );
    let enter = PyMethodDefPointer { PyCFunction: enter };
    let enter = definition(
        c"__enter__",
        enter,
        ffi::METH_NOARGS,
        c"__enter__($self, /)\n--\n\n",
    );
    let exit = PyMethodDefPointer {
        PyCFunctionFast: exit,
    };
    let signature = c"__exit__($self, kind, error, traceback, /)\n--\n\n";
    let exit = definition(c"__exit__", exit, ffi::METH_FASTCALL, signature);
    // SAFETY: the definitions live for ever and their flags fit their functions. Each result is a
    // new reference, or null with an exception set.
    unsafe {
        for (name, method) in [("__enter__", enter), ("__exit__", exit)] {
            let method = ffi::PyDescr_NewMethod(class.as_type_ptr(), method);
            class.setattr(name, Bound::from_owned_ptr_or_err(py, method)?)?;
        }
        let function = ffi::PyCFunction_NewEx(function, module.as_ptr(), name.as_ptr());
        module.add("span", Bound::from_owned_ptr_or_err(py, function)?)
    }
}
