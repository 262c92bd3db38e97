//! Span objects that are used again once the script lets go of them, which saves allocating.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::span::Span;

/// Each is null or owns a reference to a [`Span`]. The GIL orders their use. Spans nested deeper
/// than this are allocated.
static SPARES: [AtomicPtr<ffi::PyObject>; 8] = [const { AtomicPtr::new(null_mut()) }; 8];

/// A span that is not open, and that no Python code can reach.
#[inline]
pub(crate) fn take<'py>(name: &Bound<'py, PyString>) -> PyResult<Bound<'py, Span>> {
    let py = name.py();
    for slot in &SPARES {
        let object = slot.load(Relaxed);
        if object.is_null() {
            let span = Bound::new(py, Span::named(name))?;
            slot.store(span.clone().into_ptr(), Relaxed);
            return Ok(span);
        }
        // SAFETY: the slot keeps it alive, and it is a `Span`. That type has no weak references
        // and is unknown to the collector, so a count of 1 is the slot's alone.
        unsafe {
            if ffi::Py_REFCNT(object) == 1 {
                let span = Bound::from_borrowed_ptr(py, object).cast_into_unchecked::<Span>();
                if !span.get().is_open() {
                    return Ok(span);
                }
                disown(&span);
            }
        }
    }
    Bound::new(py, Span::named(name))
}

/// Lets it die with its last user, because it holds an object whose lifetime could be noticed.
#[cold]
pub(crate) fn disown(span: &Bound<'_, Span>) {
    if let Some(slot) = SPARES.iter().find(|it| it.load(Relaxed) == span.as_ptr()) {
        slot.store(null_mut(), Relaxed);
        // SAFETY: this is the slot's reference, and `span` is another.
        unsafe { ffi::Py_DECREF(span.as_ptr()) };
    }
}
