//! `wakeline.span` itself. It is written against the C interface because PyO3 would gather the
//! keywords into a dictionary at each call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::portable::Link;
use crate::span::{Description, Span};
use crate::spares;
use crate::value::{is_inert, text};

const DOCUMENTATION: &std::ffi::CStr = c"span(name, /, *, round=None, parent=None, **attributes)
--

A span, for a `with` statement or as a decorator. A bare @span takes the function's name.";

#[cold]
fn misused() -> PyErr {
    PyTypeError::new_err("span() takes a name and then keywords, as in span(\"load\", epoch=3)")
}

type Keyword<'a, 'py> = (Borrowed<'a, 'py, PyAny>, Borrowed<'a, 'py, PyAny>);

/// Replaces all of a description. PyO3 does not know that the GIL is held here, and would put off
/// a plain drop.
#[inline]
fn fill<'a, 'py: 'a>(
    description: &mut Description,
    span: &Bound<'py, Span>,
    name: Bound<'py, PyString>,
    keywords: impl Iterator<Item = Keyword<'a, 'py>>,
) -> PyResult<()> {
    let py = span.py();
    if !name.is_exact_instance_of::<PyString>() {
        spares::disown(span);
    }
    std::mem::replace(&mut description.name, name.unbind()).drop_ref(py);
    (description.round, description.parent) = (None, None);
    while let Some((key, value)) = description.attributes.pop() {
        key.drop_ref(py);
        value.drop_ref(py);
    }
    for (key, value) in keywords {
        let key = key.cast::<PyString>()?;
        match &*text(&key) {
            "round" | "parent" if value.is_none() => {}
            "round" => {
                let wrong = |_| PyValueError::new_err("a round is a whole number from 0");
                description.round = Some(value.extract::<u64>().map_err(wrong)?);
            }
            "parent" => {
                let wrong = |_| PyTypeError::new_err("a parent is a Link; pass span.link()");
                description.parent = Some(value.cast::<Link>().map_err(wrong)?.get().0);
            }
            _ => {
                if !(key.is_exact_instance_of::<PyString>() && is_inert(&value)) {
                    spares::disown(span);
                }
                (description.attributes).push((key.to_owned().unbind(), value.to_owned().unbind()));
            }
        }
    }
    Ok(())
}

#[inline]
fn make<'a, 'py: 'a>(
    first: &Bound<'py, PyAny>,
    keywords: impl Iterator<Item = Keyword<'a, 'py>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (name, is_decorating) = match first.cast_exact::<PyString>().or_else(|_| first.cast()) {
        Ok(name) => (name.clone(), false),
        Err(_) => {
            let name = first.getattr("__qualname__").map_err(|_| misused())?;
            (name.cast_into().map_err(|_| misused())?, true)
        }
    };
    let span = spares::take(&name)?;
    // SAFETY: no Python code can reach it, and our reference keeps `take` from giving it again.
    unsafe { span.get().describe(|it| fill(it, &span, name, keywords)) }?;
    match is_decorating {
        true => span.into_any().call1((first,)),
        false => Ok(span.into_any()),
    }
}

/// # Safety
///
/// Only for the interpreter, to call as `METH_FASTCALL | METH_KEYWORDS`.
unsafe extern "C" fn span(
    _module: *mut ffi::PyObject,
    arguments: *const *mut ffi::PyObject,
    positional: ffi::Py_ssize_t,
    keys: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: the interpreter holds the GIL while it calls.
    let py = unsafe { Python::assume_attached() };
    let made = catch_unwind(AssertUnwindSafe(|| {
        if positional != 1 {
            return Err(misused());
        }
        // SAFETY: `keys` is null or a tuple. `arguments` has the one positional argument and then a
        // value for each key. All are borrowed for the call.
        unsafe {
            let count = if keys.is_null() {
                0
            } else {
                ffi::PyTuple_Size(keys)
            };
            let keywords = (0..count).map(|index| {
                let key = Borrowed::from_ptr(py, ffi::PyTuple_GetItem(keys, index));
                (key, Borrowed::from_ptr(py, *arguments.offset(index + 1)))
            });
            make(&Borrowed::from_ptr(py, *arguments), keywords)
        }
    }));
    match made.unwrap_or_else(|_| Err(PyRuntimeError::new_err("a bug in Wakeline; report it"))) {
        Ok(span) => span.into_ptr(),
        Err(error) => {
            error.restore(py);
            null_mut()
        }
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"span".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer {
            PyCFunctionFastWithKeywords: span,
        },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: DOCUMENTATION.as_ptr(),
    }));
    let name = module.name()?;
    // SAFETY: the definition lives for ever and its flags fit its function. The result is a new
    // reference, or null with an exception set.
    let function = unsafe {
        let function = ffi::PyCFunction_NewEx(definition, module.as_ptr(), name.as_ptr());
        Bound::from_owned_ptr_or_err(module.py(), function)?
    };
    module.add("span", function)
}
