//! What `wakeline.span(…)` returns.

use std::cell::{RefCell, UnsafeCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use wakeline_sdk::{Builder, Name, Token};

use crate::portable::{Link, PortableSpan};
use crate::value::{self, Attribute, text};

thread_local! {
    /// The `_flow.Flow` of the decorated generator or coroutine that this thread is running.
    static FLOW: RefCell<Option<Py<PyAny>>> = const { RefCell::new(None) };
}

/// Makes `flow` this thread's, and gives the one that was.
#[pyfunction]
pub(crate) fn swap_flow(flow: Option<Py<PyAny>>) -> Option<Py<PyAny>> {
    FLOW.try_with(|own| own.replace(flow)).ok().flatten()
}

#[inline]
fn current_flow(py: Python<'_>) -> Option<Bound<'_, PyAny>> {
    let flow = FLOW.try_with(|own| own.borrow().as_ref().map(|flow| flow.bind(py).clone()));
    flow.ok().flatten()
}

/// The arguments of `wakeline.span`.
pub(crate) struct Description {
    pub name: Py<PyString>,
    pub round: Option<u64>,
    pub parent: Option<wakeline_sdk::Link>,
    pub attributes: Vec<(Py<PyString>, Py<PyAny>)>,
}

impl Description {
    #[inline]
    fn builder<'a>(&self, name: &'a str) -> Builder<'a> {
        let builder = Builder::new(name);
        let builder = self.parent.map_or(builder, |link| builder.parent(link));
        self.round.map_or(builder, |round| builder.round(round))
    }

    /// None are worked out unless spans go somewhere.
    fn attributes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Attribute<'py>>> {
        let pairs = (self.attributes.iter()).filter(|_| wakeline_sdk::is_enabled());
        (pairs.map(|(key, value)| Attribute::new(key.bind(py), value.bind(py)))).collect()
    }

    #[inline]
    fn begin(&self, py: Python<'_>) -> PyResult<Token> {
        let name = text(self.name.bind(py));
        let token = match (self.round, self.parent) {
            (None, None) => wakeline_sdk::begin(Name::new(&name)),
            _ => self.builder(&name).begin(),
        };
        for (key, value) in &self.attributes {
            let (key, value) = (key.bind(py), value.bind(py));
            if let Some(integer) = value::small_integer(value) {
                let _ = wakeline_sdk::set_attribute(token, Name::new(&text(key)), integer.into());
            } else {
                set(
                    token,
                    &Attribute::new(key, value).inspect_err(|_| end(token))?,
                );
            }
        }
        Ok(token)
    }
}

/// A span that another thread began is left as it is: no exception may replace the program's own.
#[inline]
fn end(token: Token) {
    let _ = wakeline_sdk::end(token);
}

#[inline]
fn set(token: Token, attribute: &Attribute<'_>) {
    let _ = attribute.lend(|key, value| wakeline_sdk::set_attribute(token, key, value));
}

/// A span that has yet to begin: a context manager and a decorator.
// The GIL orders the atomics. They stand in for a borrow flag, whose locked instructions cost more.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct Span {
    description: UnsafeCell<Description>,
    is_open: AtomicBool,
    token: AtomicU64,
    /// Whether it is open in a flow, which then holds it, so that it has no token.
    is_in_flow: AtomicBool,
}

// SAFETY: the description changes only in `describe`, while no other thread can reach the span.
unsafe impl Sync for Span {}

impl Span {
    pub fn named(name: &Bound<'_, PyString>) -> Self {
        Self::new(Description {
            name: name.clone().unbind(),
            round: None,
            parent: None,
            attributes: Vec::new(),
        })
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

    fn new(description: Description) -> Self {
        Self {
            description: UnsafeCell::new(description),
            is_open: AtomicBool::new(false),
            token: AtomicU64::new(0),
            is_in_flow: AtomicBool::new(false),
        }
    }

    fn token(&self) -> Token {
        Token::from_bits(self.token.load(Relaxed))
    }

    fn require_open(&self) -> PyResult<()> {
        match self.is_open.load(Relaxed) {
            true => Ok(()),
            false => Err(PyRuntimeError::new_err(
                "the span is not open; use it inside its `with` block",
            )),
        }
    }

    #[cold]
    fn in_flow<'py>(this: &Bound<'py, Self>, function: &str) -> PyResult<Bound<'py, PyAny>> {
        (this.py().import("wakeline._flow")?).call_method1(function, (this,))
    }
}

#[pymethods]
impl Span {
    fn __enter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let span = this.get();
        if span.is_open.load(Relaxed) {
            return Err(PyRuntimeError::new_err(
                "the span is open already; call wakeline.span() for each `with`",
            ));
        }
        if wakeline_sdk::is_enabled() {
            if let Some(flow) = current_flow(this.py()) {
                flow.call_method1("begin", (this,))?;
                span.is_in_flow.store(true, Relaxed);
            } else {
                let token = span.description().begin(this.py())?;
                span.token.store(token.to_bits(), Relaxed);
            }
        }
        span.is_open.store(true, Relaxed);
        Ok(this.clone())
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(
        this: &Bound<'_, Self>,
        _kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let span = this.get();
        span.require_open()?;
        end(span.token());
        span.token.store(0, Relaxed);
        span.is_open.store(false, Relaxed);
        if span.is_in_flow.load(Relaxed) {
            span.is_in_flow.store(false, Relaxed);
            Self::in_flow(this, "end")?;
        }
        Ok(())
    }

    fn __call__<'py>(
        this: &Bound<'py, Self>,
        function: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        (this.py().import("wakeline._decorator")?).call_method1("decorate", (this, function))
    }

    /// Gives the open span attributes.
    #[pyo3(signature = (**attributes))]
    fn set(this: &Bound<'_, Self>, attributes: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let span = this.get();
        span.require_open()?;
        if span.is_in_flow.load(Relaxed) {
            Self::in_flow(this, "portable")?.call_method("set", (), attributes)?;
        } else if span.token().to_bits() != 0 {
            for attribute in value::attributes(attributes)? {
                set(span.token(), &attribute);
            }
        }
        Ok(())
    }

    /// What nests other threads' spans in this one, which is open on the calling thread.
    fn link(this: &Bound<'_, Self>) -> PyResult<Link> {
        let span = this.get();
        span.require_open()?;
        if !span.is_in_flow.load(Relaxed) {
            return Ok(Link(span.token().link().unwrap_or_default()));
        }
        let link = Self::in_flow(this, "portable")?.call_method0("link")?;
        Ok(Link(link.cast::<Link>()?.get().0))
    }

    /// Begins it on no thread, so that it can be handed to any.
    fn start(&self, py: Python<'_>) -> PyResult<PortableSpan> {
        self._start_in(py, None)
    }

    /// As `start`, inside `around` unless it has a parent of its own.
    fn _start_in(&self, py: Python<'_>, around: Option<Bound<'_, Link>>) -> PyResult<PortableSpan> {
        let description = self.description();
        let (name, attributes) = (text(description.name.bind(py)), description.attributes(py)?);
        let builder = description.builder(&name);
        let builder = match (description.parent, around) {
            (None, Some(around)) => builder.parent(around.get().0),
            _ => builder,
        };
        Ok(PortableSpan::new(builder.start(), &attributes))
    }

    /// Records it whole, with times in nanoseconds of another clock, such as a device's.
    fn record_on(&self, clock: &Bound<'_, PyString>, start_ns: u64, end_ns: u64) -> PyResult<()> {
        let (py, description) = (clock.py(), self.description());
        let attributes = description.attributes(py)?;
        let parts: Vec<_> = attributes.iter().map(Attribute::parts).collect();
        let lent: Vec<_> = (parts.iter())
            .map(|(key, value)| (Name::new(key), value.get()))
            .collect();
        (description.builder(&text(description.name.bind(py))))
            .record_on(Name::new(&text(clock)), start_ns, end_ns, &lent)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    /// The same description, not yet open.
    fn _copy(&self, py: Python<'_>) -> Self {
        let pairs = self.description().attributes.iter();
        Self::new(Description {
            name: self.description().name.clone_ref(py),
            attributes: (pairs.map(|(key, value)| (key.clone_ref(py), value.clone_ref(py))))
                .collect(),
            ..*self.description()
        })
    }
}

/// Whether spans go anywhere.
#[pyfunction]
pub(crate) fn enabled() -> bool {
    wakeline_sdk::is_enabled()
}
