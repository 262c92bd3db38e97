//! The text logger. `_logger.py` finds each message's place.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use wakeline_sdk::logger::{self, Level, Place};

use crate::value::text;

/// `None` is off.
fn parse(name: &str) -> PyResult<Option<Level>> {
    let mut levels = (1..).map_while(Level::from_number);
    match levels.find(|level| level.name().eq_ignore_ascii_case(name)) {
        None if !name.eq_ignore_ascii_case("off") => Err(PyValueError::new_err(format!(
            "{name:?} is not a level; use off, error, warn, info, timing, debug or trace"
        ))),
        level => Ok(level),
    }
}

/// Whether records of this level are written.
#[pyfunction]
pub(crate) fn log_enabled(level: &str) -> PyResult<bool> {
    Ok(parse(level)?.is_some_and(logger::enabled))
}

/// Overrides the variable WAKELINE_LOG.
#[pyfunction]
pub(crate) fn set_log_level(py: Python<'_>, level: &str) -> PyResult<()> {
    logger::set_level(parse(level)?);
    crate::carry::install(py)
}

#[pyfunction]
pub(crate) fn write_log(
    level: &str,
    file: &Bound<'_, PyString>,
    line: u32,
    function: &Bound<'_, PyString>,
    message: &Bound<'_, PyString>,
) -> PyResult<()> {
    let Some(level) = parse(level)? else {
        return Ok(());
    };
    let py = message.py();
    let (file, function, message) = (&*text(file), &*text(function), &*text(message));
    let place = Place {
        file,
        line,
        function,
    };
    // The reader of a full pipe may be another Python thread. A lost record is not the program's
    // failure.
    py.detach(|| _ = logger::write(level, &place, format_args!("{message}")));
    Ok(())
}
