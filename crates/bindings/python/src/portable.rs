//! Spans that belong to no thread, and links to spans.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::region::Region;
use crate::value::{self, Attribute};

/// Names a span as the parent of others, in any thread or process of the run, even after its end.
/// It can be pickled, and `Link(bytes(link))` is the same link.
#[pyclass(frozen, eq, hash, module = "wakeline")]
#[derive(PartialEq, Hash)]
pub(crate) struct Link(pub wakeline_sdk::Link);

#[pymethods]
impl Link {
    #[new]
    #[pyo3(signature = (data, /))]
    fn new(data: &Bound<'_, PyAny>) -> PyResult<Self> {
        value::handle_bytes(data, "link").map(|it| Self(wakeline_sdk::Link::from_bytes(it)))
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>,)) {
        (py.get_type::<Self>(), (self.__bytes__(py),))
    }

    /// The span's id in the log; 0 if it was not recorded.
    #[getter]
    fn id(&self) -> u64 {
        self.0.id()
    }

    /// The round that it, or a span around it, was given.
    #[getter]
    fn round(&self) -> Option<u64> {
        self.0.round()
    }
}

/// A span that any thread can enter, give attributes and end. It also ends when it is collected.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct PortableSpan {
    span: Mutex<Option<wakeline_sdk::Span>>,
    link: wakeline_sdk::Link,
}

impl PortableSpan {
    pub fn new(span: wakeline_sdk::Span, attributes: &[Attribute<'_>]) -> PyResult<Self> {
        let (link, span) = (span.link(), Mutex::new(Some(span)));
        let new = Self { span, link };
        new.set_all(attributes).map(|()| new)
    }

    /// `work` must not call Python. It gives `None` if the span has ended.
    fn with<T>(
        &self,
        work: impl FnOnce(&mut Option<wakeline_sdk::Span>) -> Option<T>,
    ) -> PyResult<T> {
        let result = work(&mut self.span.lock().unwrap_or_else(PoisonError::into_inner));
        result
            .ok_or_else(|| PyRuntimeError::new_err("the span has ended; end it after its last use"))
    }

    fn set_all(&self, attributes: &[Attribute<'_>]) -> PyResult<()> {
        let parts = value::parts(attributes);
        self.with(|span| {
            let span = span.as_mut()?;
            (parts.iter()).for_each(|(key, value)| span.set(&**key, value.get()));
            Some(())
        })
    }
}

#[pymethods]
impl PortableSpan {
    /// Gives it attributes.
    #[pyo3(signature = (**attributes))]
    fn set(&self, attributes: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        self.set_all(&value::attributes(
            attributes.filter(|_| wakeline_sdk::is_enabled()),
        )?)
    }

    /// What nests other spans in this one.
    fn link(&self) -> Link {
        Link(self.link)
    }

    /// A context manager that puts the caller in the span, and leaves the span itself open.
    fn enter(this: &Bound<'_, Self>) -> Region {
        let span = this.clone().unbind();
        Region::visit(Box::new(move || {
            span.get().with(|span| Some(span.as_ref()?.attach()))
        }))
    }

    /// Ends it.
    fn end(&self) -> PyResult<()> {
        self.with(Option::take).map(drop)
    }
}

/// The link to the innermost span that the caller is in, if there is one.
#[pyfunction]
pub(crate) fn current() -> Option<Link> {
    wakeline_sdk::current().map(Link)
}
