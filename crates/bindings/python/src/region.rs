//! The context manager of everything but spans that a thread begins and ends.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use wakeline_sdk::{OwnedName, counters, scopes, tasks};

use crate::flows::Holder;
use crate::value::text;

/// Puts the calling thread in a span of another's.
type Attach = dyn Fn() -> PyResult<wakeline_sdk::Token> + Send + Sync;

enum Kind {
    Measurement(OwnedName),
    Scope(OwnedName),
    Run(tasks::Task),
    Visit(Box<Attach>),
}

/// A context manager, for one `with` at a time.
#[pyclass(module = "wakeline")]
pub(crate) struct Region {
    kind: Kind,
    token: Option<(Holder, u64)>,
}

impl Region {
    fn new(kind: Kind) -> Self {
        Self { kind, token: None }
    }

    pub fn run(task: tasks::Task) -> Self {
        Self::new(Kind::Run(task))
    }

    pub fn visit(attach: Box<Attach>) -> Self {
        Self::new(Kind::Visit(attach))
    }
}

#[pymethods]
impl Region {
    fn __enter__(&mut self, py: Python<'_>) -> PyResult<()> {
        if self.token.is_some() {
            let message = "it is open already; make another for each `with`";
            return Err(PyRuntimeError::new_err(message));
        }
        let holder = match wakeline_sdk::is_enabled() {
            true => Holder::of_new_block(py, matches!(self.kind, Kind::Visit(_)))?,
            false => Holder::NONE,
        };
        let bits = match &self.kind {
            Kind::Measurement(name) => counters::begin(name).to_bits(),
            Kind::Scope(name) => scopes::begin(name).to_bits(),
            Kind::Run(task) => task.begin().to_bits(),
            Kind::Visit(attach) => attach().inspect_err(|_| holder.release(py))?.to_bits(),
        };
        self.token = Some((holder, bits));
        Ok(())
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(
        &mut self,
        _kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let closed = || PyRuntimeError::new_err("it is not open; use it in a `with` statement");
        let (holder, bits) = self.token.take().ok_or_else(closed)?;
        // An end on another thread is a counted drop. No exception may replace the program's own.
        holder.with_block(|| match self.kind {
            Kind::Measurement(_) => _ = counters::end(counters::Token::from_bits(bits)),
            Kind::Scope(_) => _ = scopes::end(scopes::Token::from_bits(bits)),
            Kind::Run(_) => _ = tasks::end(tasks::Token::from_bits(bits)),
            Kind::Visit(_) => _ = wakeline_sdk::end(wakeline_sdk::Token::from_bits(bits)),
        });
        holder.release(_kind.py());
        Ok(())
    }
}

/// A span with the counters of the code that runs inside it.
#[pyfunction]
pub(crate) fn measure(name: &Bound<'_, PyString>) -> Region {
    Region::new(Kind::Measurement(OwnedName::new(&text(name))))
}

/// A scope, which keeps its time and the high-water marks of the gauges.
#[pyfunction]
pub(crate) fn scope(name: &Bound<'_, PyString>) -> Region {
    Region::new(Kind::Scope(OwnedName::new(&text(name))))
}
