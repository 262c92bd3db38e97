//! What `wakeline.span(…)` returns.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use wakeline_sdk::{Name, Token};

use crate::description::Description;
use crate::flows::Holder;
use crate::portable::{Link, PortableSpan};
use crate::value::{self, text};

/// A span that has yet to begin: a context manager and a decorator.
// The atomics stand in for a borrow flag, whose locked instructions cost more. Threads that misuse
// one span at once get at worst a wrong token, which is harmless.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct Span {
    description: UnsafeCell<Description>,
    is_open: AtomicBool,
    token: AtomicU64,
    holder: AtomicUsize,
}

// SAFETY: the description changes only in `describe`, while no other thread can reach the span.
unsafe impl Sync for Span {}

#[cold]
fn misused(message: &'static str) -> PyErr {
    PyRuntimeError::new_err(message)
}

impl Span {
    pub fn new(description: Description) -> Self {
        Self {
            description: UnsafeCell::new(description),
            is_open: AtomicBool::new(false),
            token: AtomicU64::new(0),
            holder: AtomicUsize::new(0),
        }
    }

    /// # Safety
    ///
    /// Nothing else can reach the span until `change` returns.
    #[inline]
    pub unsafe fn describe<T>(&self, change: impl FnOnce(&mut Description) -> T) -> T {
        // SAFETY: as the caller promises.
        change(unsafe { &mut *self.description.get() })
    }

    #[inline]
    fn description(&self) -> &Description {
        // SAFETY: a span that can be reached is not being described.
        unsafe { &*self.description.get() }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }

    #[inline]
    fn open(&self) -> PyResult<(Holder, Token)> {
        let token = Token::from_bits(self.token.load(Relaxed));
        match self.is_open() {
            true => Ok((Holder(self.holder.load(Relaxed)), token)),
            false => Err(misused(
                "the span is not open; use it inside its `with` block",
            )),
        }
    }

    #[inline]
    pub fn enter(&self, py: Python<'_>) -> PyResult<()> {
        if self.is_open() {
            return Err(misused(
                "the span is open already; call wakeline.span() for each `with`",
            ));
        }
        let (mut holder, mut token) = (Holder::NONE, Token::default());
        if wakeline_sdk::is_enabled() {
            holder = Holder::of_new_block(py, self.description().sets_round())?;
            token = (self.description().begin(py)).inspect_err(|_| holder.release(py))?;
        }
        self.holder.store(holder.0, Relaxed);
        self.token.store(token.to_bits(), Relaxed);
        self.is_open.store(true, Relaxed);
        Ok(())
    }

    #[inline]
    pub fn exit(&self, py: Python<'_>) -> PyResult<()> {
        let (holder, token) = self.open()?;
        self.is_open.store(false, Relaxed);
        // One that another thread is in is left as it is: no exception may replace the program's own.
        let _ = holder.with_block(|| wakeline_sdk::end(token));
        holder.release(py);
        Ok(())
    }
}

// `span_functions` adds `__enter__` and `__exit__`.
#[pymethods]
impl Span {
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        function: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        (this.py().import("wakeline._decorator")?).call_method1("decorate", (this, function))
    }

    /// Gives the open span attributes.
    #[pyo3(signature = (**attributes))]
    fn set(&self, attributes: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let (holder, token) = self.open()?;
        let attributes = value::attributes(attributes.filter(|_| token.to_bits() != 0))?;
        for (key, value) in value::parts(&attributes) {
            let set = || wakeline_sdk::set_attribute(token, Name::new(&key), value.get());
            let _ = holder.with_block(set);
        }
        Ok(())
    }

    /// What nests spans of other threads and processes in this one, which the caller is in.
    fn link(&self) -> PyResult<Link> {
        let (holder, token) = self.open()?;
        Ok(Link(holder.with_block(|| token.link()).unwrap_or_default()))
    }

    /// Begins it on no thread, so that it can be handed to any.
    fn start(&self, py: Python<'_>) -> PyResult<PortableSpan> {
        let attributes = self.description().attributes(py)?;
        PortableSpan::new(self.description().builder().start(), &attributes)
    }

    /// Records it whole, with times in nanoseconds of another clock, such as a device's.
    fn record_on(&self, clock: &Bound<'_, PyString>, start_ns: u64, end_ns: u64) -> PyResult<()> {
        let attributes = self.description().attributes(clock.py())?;
        let parts = value::parts(&attributes);
        let lent: Vec<_> = (parts.iter())
            .map(|(key, value)| (Name::new(key), value.get()))
            .collect();
        (self.description().builder())
            .record_on(Name::new(&text(clock)), start_ns, end_ns, &lent)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    /// The same description, not yet open.
    fn _copy(&self, py: Python<'_>) -> Self {
        Self::new(self.description().clone_ref(py))
    }
}

/// Whether spans go anywhere.
#[pyfunction]
pub(crate) fn enabled() -> bool {
    wakeline_sdk::is_enabled()
}
