//! Which frame, if any, can stop while a block that begins now is open.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;
use pyo3::{ffi, intern};

// What is known of a function. The bits fit beneath the alignment of its code object.
/// It is a generator or a coroutine.
const STOPS: usize = 1;
/// It calls `__enter__` itself, so a block that it begins may outlast it.
const ENTERS: usize = 2;
/// The interpreter has been asked for its events.
const WATCHED: usize = 4;
const BITS: usize = STOPS | ENTERS | WATCHED;

// `CO_GENERATOR`, `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
const GENERATOR_FLAG: u32 = 0x20;
const COROUTINE_FLAG: u32 = 0x80;
const STOPPING_FLAGS: u32 = GENERATOR_FLAG | COROUTINE_FLAG | 0x200;

const ENTERING: [&str; 3] = ["__enter__", "__aenter__", "enter_async_context"];

/// Each is null, or owns a reference to a code object and has its bits. It is only ever compared
/// with code that is alive, so an entry can be replaced at any time.
static KNOWN: [AtomicPtr<ffi::PyObject>; 1024] = [const { AtomicPtr::new(null_mut()) }; _];

#[inline]
fn entry(code: *mut ffi::PyObject) -> &'static AtomicPtr<ffi::PyObject> {
    &KNOWN[code.addr().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - KNOWN.len().ilog2())]
}

fn remember(code: &Bound<'_, PyAny>, bits: usize) {
    let new = code.clone().into_ptr().map_addr(|address| address | bits);
    // Without a GIL, another thread may drop the reference that this one has just counted.
    let old = entry(code.as_ptr()).swap(new, AcqRel);
    // SAFETY: the swap gave the entry's reference to this thread alone, which is attached.
    unsafe { ffi::Py_XDECREF(old.map_addr(|address| address & !BITS)) };
}

fn bits_of(code: &Bound<'_, PyAny>) -> PyResult<usize> {
    let known = entry(code.as_ptr()).load(Relaxed).addr();
    if known & !BITS == code.as_ptr().addr() {
        return Ok(known & BITS);
    }
    let py = code.py();
    let names = code.getattr(intern!(py, "co_names"))?;
    let mut enters = is_entering(code)?;
    for name in ENTERING {
        enters |= names.contains(name)?;
    }
    // `ExitStack` may look the method up by a string.
    enters |= code.getattr(intern!(py, "co_name"))?.eq("enter_context")?;
    let stops = flags(code)? & STOPPING_FLAGS != 0;
    let bits = (usize::from(stops) * STOPS) | (usize::from(enters) * ENTERS);
    remember(code, bits);
    Ok(bits)
}

fn flags(code: &Bound<'_, PyAny>) -> PyResult<u32> {
    code.getattr(intern!(code.py(), "co_flags"))?.extract()
}

/// Whether it begins a block for its caller.
fn is_entering(code: &Bound<'_, PyAny>) -> PyResult<bool> {
    let name = code.getattr(intern!(code.py(), "co_name"))?;
    Ok(ENTERING.contains(&&*name.str()?.to_string_lossy()))
}

pub(super) struct Frame<'py>(pub Bound<'py, PyAny>);

impl<'py> Frame<'py> {
    /// That of the Python code which has called this module.
    #[inline]
    pub fn current(py: Python<'py>) -> Option<Self> {
        // SAFETY: the thread is attached, and the result is borrowed or null.
        unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }.map(Self)
    }

    #[inline]
    fn code(&self) -> Bound<'py, PyAny> {
        // SAFETY: it is a frame, and the result is a new reference that is never null.
        unsafe {
            Bound::from_owned_ptr(
                self.0.py(),
                ffi::PyFrame_GetCode(self.0.as_ptr().cast()).cast(),
            )
        }
    }

    pub fn caller(&self) -> Option<Self> {
        let caller = self.0.getattr(intern!(self.0.py(), "f_back")).ok();
        caller.filter(|it| !it.is_none()).map(Self)
    }

    /// The frame that its task began with, if it runs in one.
    pub fn outermost_awaiting(&self) -> Self {
        let mut frame = Self(self.0.clone());
        while let Some(caller) = frame.caller().filter(Self::can_stop) {
            frame = caller;
        }
        frame
    }

    pub fn can_stop(&self) -> bool {
        flags(&self.code()).is_ok_and(|flags| flags & STOPPING_FLAGS != 0)
    }

    /// The ways in which a frame that can stop does so. It runs no Python code.
    pub fn yields_and_awaits(&self) -> (bool, bool) {
        let flags = flags(&self.code()).unwrap_or(0);
        (flags & COROUTINE_FLAG == 0, flags & GENERATOR_FLAG == 0)
    }

    /// Whether it has stopped at an `await`.
    pub fn is_awaiting(&self) -> bool {
        // It is not in the stable ABI, but every CPython from 3.11 has it.
        unsafe extern "C" {
            fn PyFrame_GetGenerator(frame: *mut ffi::PyObject) -> *mut ffi::PyObject;
        }
        let (py, frame) = (self.0.py(), self.0.as_ptr());
        // SAFETY: it is a frame, and the result is a new reference, or null without an exception.
        let owner = unsafe { Bound::from_owned_ptr_or_opt(py, PyFrame_GetGenerator(frame)) };
        let awaits = |name| owner.as_ref()?.getattr(name).ok();
        let awaited = awaits(intern!(py, "cr_await")).or_else(|| awaits(intern!(py, "ag_await")));
        awaited.is_some_and(|it| !it.is_none())
    }

    /// Whether it is at the instruction of this name. It runs no Python code, in which a daemon
    /// thread could be ended.
    pub fn is_at(&self, instruction: &str) -> PyResult<bool> {
        static CODES: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = self.0.py();
        let wanted: u8 = (CODES.import(py, "opcode", "opmap")?.get_item(instruction)?).extract()?;
        let last: isize = self.0.getattr(intern!(py, "f_lasti"))?.extract()?;
        let code = self.code().getattr(intern!(py, "co_code"))?;
        let words = code.cast::<PyBytes>()?.as_bytes().iter().step_by(2);
        // Caches follow an instruction, and have the code 0.
        let mut so_far = words.take((last / 2 + 1) as usize);
        Ok(so_far.rfind(|it| **it != 0) == Some(&wanted))
    }

    /// Asks for its function's events if that has not been done, and says whether they will come.
    pub fn monitor(&self) -> PyResult<bool> {
        let code = self.code();
        let bits = bits_of(&code)?;
        if bits & WATCHED == 0 {
            let module = code.py().import("wakeline._frames")?;
            if !module.call_method1("watch", (&code,))?.is_truthy()? {
                return Ok(false);
            }
            remember(&code, bits | WATCHED);
        }
        Ok(true)
    }

    /// Whether it is `__aenter__`, or the generator of a `contextmanager`. What those have open when
    /// they stop is meant to be around their caller's block.
    fn is_context_manager(&self, bits: usize) -> PyResult<bool> {
        let code = self.code();
        if flags(&code)? & COROUTINE_FLAG != 0 {
            return Ok(bits & ENTERS != 0 && is_entering(&code)?);
        }
        let Some(caller) = self.caller() else {
            return Ok(false);
        };
        let (code, is_generator) = (caller.code(), |flags| flags & GENERATOR_FLAG != 0);
        let bits = bits_of(&code)?;
        if bits & STOPS != 0 && is_generator(flags(&code)?) {
            // With `yield from`, the two stop together.
            return Ok(caller.is_at("SEND")? && caller.is_context_manager(bits)?);
        }
        Ok(bits & ENTERS != 0 && is_entering(&code)?)
    }
}

/// Whether the calling function is known neither to stop nor to leave a block open.
#[inline]
pub(super) fn is_in_plain_function(py: Python<'_>) -> bool {
    Frame::current(py).is_none_or(|frame| {
        let code = frame.code().as_ptr();
        entry(code).load(Relaxed) == code
    })
}

/// The frame that is to hold a block which the calling function begins.
pub(super) fn owner(py: Python<'_>) -> PyResult<Option<Frame<'_>>> {
    let mut next = Frame::current(py);
    if let Some(frame) = &next
        && bits_of(&frame.code())? == 0
    {
        return Ok(None);
    }
    while let Some(frame) = next {
        let bits = bits_of(&frame.code())?;
        if bits & STOPS != 0 && !frame.is_context_manager(bits)? {
            return Ok(Some(frame));
        }
        next = frame.caller();
    }
    Ok(None)
}
