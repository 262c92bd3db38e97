//! Span objects that are used again once the script lets go of them, which saves allocating.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::description::Description;
use crate::span::Span;

/// Each is null or owns a reference to a [`Span`]. The GIL orders their use.
static SPARES: [AtomicPtr<ffi::PyObject>; 64] = [const { AtomicPtr::new(null_mut()) }; _];

/// A name looks in so many, from a place of its own, so that it mostly finds the one that it had.
const TRIES: usize = 4;

/// Without a GIL there are no spares.
static HAS_GIL: AtomicBool = AtomicBool::new(false);

pub(crate) fn configure(py: Python<'_>) -> PyResult<()> {
    let is_free_threaded = py.import("sys")?.getattr("abiflags")?.contains("t")?;
    HAS_GIL.store(!is_free_threaded, Relaxed);
    Ok(())
}

#[cold]
fn new<'py>(name: &Bound<'py, PyString>) -> PyResult<Bound<'py, Span>> {
    Bound::new(name.py(), Span::new(Description::named(name)?))
}

/// A span that is not open, and that no Python code can reach.
#[inline]
pub(crate) fn take<'py>(name: &Bound<'py, PyString>) -> PyResult<Bound<'py, Span>> {
    let first = name.as_ptr().addr().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58;
    for place in (first..first + TRIES).filter(|_| HAS_GIL.load(Relaxed)) {
        let slot = &SPARES[place % SPARES.len()];
        let object = slot.load(Relaxed);
        if object.is_null() {
            let span = new(name)?;
            // Allocating may have run code that filled the slot.
            if slot.load(Relaxed).is_null() {
                slot.store(span.clone().into_ptr(), Relaxed);
            }
            return Ok(span);
        }
        // SAFETY: the slot keeps it alive, and it is a `Span`. That type has no weak references
        // and is unknown to the collector, so a count of 1 is the slot's alone.
        unsafe {
            if ffi::Py_REFCNT(object) == 1 {
                let span =
                    Bound::from_borrowed_ptr(name.py(), object).cast_into_unchecked::<Span>();
                if !span.get().is_open() {
                    return Ok(span);
                }
                disown(&span);
            }
        }
    }
    new(name)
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
