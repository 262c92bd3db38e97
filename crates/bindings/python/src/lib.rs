//! `wakeline._native`, the compiled part of the Python package in `python/wakeline`.
//!
//! `_native.pyi` there is its interface. No lock is held while Python code runs or the GIL is
//! released, so a fork never finds one taken.

mod buffer;
mod collectors;
mod logger;
mod portable;
#[cfg(feature = "reading")]
mod reading;
mod region;
mod session;
mod span;
mod span_function;
mod spares;
mod value;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    collectors::register(module)?;
    logger::register(module)?;
    portable::register(module)?;
    #[cfg(feature = "reading")]
    reading::register(module)?;
    region::register(module)?;
    session::register(module)?;
    span::register(module)?;
    span_function::register(module)
}
