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

#[pyo3::pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        collectors::{
            Gauge, Range, Task, choose_counter_events, choose_counter_spans, set_tensor_budget,
            task, tensor,
        },
        logger::{log_enabled, set_log_level, write_log},
        portable::{Link, PortableSpan, current},
        region::{Region, measure, scope},
        session::Session,
        span::{Span, enabled, swap_flow},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        #[cfg(feature = "reading")]
        crate::reading::register(module)?;
        crate::span_function::register(module)
    }
}
