//! A script that writes its own log.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use wakeline_sdk::SessionError;

fn failed(error: SessionError) -> PyErr {
    match error {
        SessionError::AlreadyOpen => PyRuntimeError::new_err(error.to_string()),
        _ => PyOSError::new_err(error.to_string()),
    }
}

/// Records this process, and those that it forks, until it is closed or the process exits.
// Never dropped, so that a session that no variable holds goes on.
#[pyclass(frozen, module = "wakeline")]
pub(crate) struct Session(Mutex<Option<ManuallyDrop<wakeline_sdk::Session>>>);

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let session = wakeline_sdk::Session::open(path).map_err(failed)?;
        crate::carry::install(py)?;
        Ok(Self(Mutex::new(Some(ManuallyDrop::new(session)))))
    }

    /// Writes the log and gives its path; None under `wakeline run`, in a forked child, or again.
    fn close(this: &Bound<'_, Self>) -> PyResult<Option<PathBuf>> {
        let Some(session) = this.get().0.lock().ok().and_then(|mut it| it.take()) else {
            return Ok(None);
        };
        let session = ManuallyDrop::into_inner(session);
        this.py().detach(|| session.close()).map_err(failed)
    }

    fn __enter__<'py>(this: &Bound<'py, Self>) -> Bound<'py, Self> {
        this.clone()
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(
        this: &Bound<'_, Self>,
        _kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        Self::close(this).map(drop)
    }
}
