//! Hearing from the interpreter when a frame stops and goes on.
//!
//! From 3.12, `sys.monitoring` tells of just the functions that have held a block. 3.11 has only a
//! thread's profile and trace functions, which slow all its code, so one is set only while some
//! frame holds a block.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use pyo3::ffi::PyObject;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::frames::Frame;
use super::{Holder, held, resume_awaiting};

pub(crate) fn has_monitoring(py: Python<'_>) -> bool {
    py.version_info() >= (3, 12)
}

/// Says whether the frame's events will come.
pub(super) fn watch(frame: &Frame<'_>) -> PyResult<bool> {
    match has_monitoring(frame.0.py()) {
        true => frame.monitor(),
        false => set_hook(frame.0.py()),
    }
}

/// Whether another thread must be prepared to resume a frame.
pub(crate) fn needs_preparing(py: Python<'_>) -> bool {
    !has_monitoring(py) && !held().is_empty()
}

/// Prepares this one.
#[pyfunction]
pub(crate) fn prepare_thread(py: Python<'_>) -> PyResult<bool> {
    Ok(needs_preparing(py) && set_hook(py)?)
}

#[pyfunction(signature = (*_event))]
pub(crate) fn frame_resumes(_event: &Bound<'_, PyTuple>) {
    if let Some(frame) = Frame::current(_event.py()) {
        Holder::of(&frame).resume();
    }
}

#[pyfunction(signature = (*_event))]
pub(crate) fn frame_is_thrown_into(_event: &Bound<'_, PyTuple>) -> PyResult<()> {
    if let Some(frame) = Frame::current(_event.py()).filter(|_| !held().is_empty()) {
        if resume_awaiting(&frame) {
            frame.monitor()?;
        }
        Holder::of(&frame).resume();
    }
    Ok(())
}

#[pyfunction(signature = (*_event))]
pub(crate) fn frame_yields(_event: &Bound<'_, PyTuple>) {
    if let Some(frame) = Frame::current(_event.py()) {
        Holder::of(&frame).suspend();
    }
}

#[pyfunction(signature = (*_event))]
pub(crate) fn frame_ends(_event: &Bound<'_, PyTuple>) {
    let holder = Frame::current(_event.py()).map(|frame| Holder::of(&frame));
    if let Some(holder) = holder.filter(|holder| holder.suspend()) {
        holder.end_task(_event.py());
    }
}

type Hook = unsafe extern "C" fn(*mut PyObject, *mut PyObject, c_int, *mut PyObject) -> c_int;
type Setter = unsafe extern "C" fn(Option<Hook>, *mut PyObject);

// They are not in the stable ABI, but every CPython has them.
unsafe extern "C" {
    fn PyEval_SetProfile(hook: Option<Hook>, argument: *mut PyObject);
    fn PyEval_SetTrace(hook: Option<Hook>, argument: *mut PyObject);
}

const SETTERS: [Setter; 2] = [PyEval_SetProfile, PyEval_SetTrace];
const CALL: c_int = 0;
const RETURN: c_int = 3;

thread_local! {
    /// When a frame catches what was thrown into it and returns, 3.11 goes on with the one that
    /// awaited it without an event. The next event of any kind shows whether it has.
    static MAY_HAVE_RESUMED: Cell<bool> = const { Cell::new(false) };
}

/// Takes whichever of the two no profiler or debugger has. Python code sees ours as `None`.
fn set_hook(py: Python<'_>) -> PyResult<bool> {
    static SYS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let sys = SYS.get_or_try_init(py, || py.import("sys").map(Bound::unbind))?;
    let getters = [intern!(py, "getprofile"), intern!(py, "gettrace")];
    let hooks: [Hook; 2] = [hook::<0>, hook::<1>];
    for ((getter, set), hook) in getters.into_iter().zip(SETTERS).zip(hooks) {
        if sys.bind(py).call_method0(getter)?.is_none() {
            // SAFETY: the thread is attached, and the hook needs no argument.
            unsafe { set(Some(hook), null_mut()) };
            return Ok(true);
        }
    }
    Ok(false)
}

/// # Safety
///
/// Only for the interpreter, to call as the hook of that one of [`SETTERS`].
unsafe extern "C" fn hook<const SETTER: usize>(
    _: *mut PyObject,
    frame: *mut PyObject,
    event: c_int,
    result: *mut PyObject,
) -> c_int {
    let is_unsure = MAY_HAVE_RESUMED.replace(false);
    if event != CALL && event != RETURN && !is_unsure {
        return 0;
    }
    // SAFETY: the interpreter calls with the thread attached, and lends the frame.
    let frame = Frame(unsafe { Bound::from_borrowed_ptr(Python::assume_attached(), frame) });
    let holder = Holder::of(&frame);
    let _ = catch_unwind(AssertUnwindSafe(|| {
        if held().is_empty() {
            // A frame that was lent flows has none to give back either.
            holder.suspend();
            // SAFETY: the thread is attached, and the hook is ours.
            unsafe { SETTERS[SETTER](None, null_mut()) };
        } else if event == RETURN {
            if frame.can_stop() || holder.has_borrowed() {
                MAY_HAVE_RESUMED.set(true);
                let has_ended = || result.is_null() || frame.is_at("RETURN_VALUE").unwrap_or(false);
                if holder.suspend() && has_ended() {
                    holder.end_task(frame.0.py());
                }
            }
        } else if (event == CALL && is_unsure) || frame.can_stop() {
            resume_awaiting(&frame);
            holder.resume();
        }
    }));
    0
}
