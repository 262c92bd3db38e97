//! Spans that belong to no thread, and links to spans.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::region::Region;
use crate::value::{self, Attribute};

/// Names a span as the parent of others, on any thread of the process, even after its end.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct Link(pub wakeline_sdk::Link);

#[pymethods]
impl Link {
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
#[pyclass(module = "wakeline")]
pub(crate) struct PortableSpan {
    span: Option<wakeline_sdk::Span>,
    link: wakeline_sdk::Link,
}

impl PortableSpan {
    pub fn new(mut span: wakeline_sdk::Span, attributes: &[Attribute<'_>]) -> Self {
        set(&mut span, attributes);
        let link = span.link();
        let span = Some(span);
        Self { span, link }
    }

    pub fn open(&mut self) -> PyResult<&mut wakeline_sdk::Span> {
        let ended = || PyRuntimeError::new_err("the span has ended; end it after its last use");
        self.span.as_mut().ok_or_else(ended)
    }
}

fn set(span: &mut wakeline_sdk::Span, attributes: &[Attribute<'_>]) {
    for attribute in attributes {
        attribute.lend(|key, value| span.set(key, value));
    }
}

#[pymethods]
impl PortableSpan {
    /// Gives it attributes.
    #[pyo3(signature = (**attributes))]
    fn set(this: &Bound<'_, Self>, attributes: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        // Before the borrow: this runs Python code, during which another thread may use the span.
        let attributes = value::attributes(attributes.filter(|_| wakeline_sdk::is_enabled()))?;
        set(this.try_borrow_mut()?.open()?, &attributes);
        Ok(())
    }

    /// What nests other spans in this one.
    fn link(&self) -> Link {
        Link(self.link)
    }

    /// A context manager that puts the thread in the span, and leaves the span itself open.
    fn enter(this: &Bound<'_, Self>) -> Region {
        let span = this.clone().unbind();
        Region::visit(Box::new(move |py| {
            Ok(span.try_borrow_mut(py)?.open()?.attach())
        }))
    }

    /// Ends it.
    fn end(&mut self) -> PyResult<()> {
        self.open()?;
        self.span = None;
        Ok(())
    }
}

/// The link to the innermost span that this thread is in, if there is one.
#[pyfunction]
pub(crate) fn current() -> Option<Link> {
    wakeline_sdk::current().map(Link)
}
