//! `wakeline._native`, the compiled part of the Python package in `python/wakeline`.
//!
//! `_native.pyi` there is its interface. No lock is held while Python code runs or the thread is
//! detached from the interpreter, so a fork never finds one taken, with or without the GIL.

mod buffer;
mod carry;
mod collectors;
mod description;
mod flows;
mod logger;
mod portable;
#[cfg(feature = "reading")]
mod reading;
mod region;
mod session;
mod span;
mod span_functions;
mod spares;
mod value;

#[pyo3::pymodule(gil_used = false)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        carry::{Inside, awaiting, carry_into_task, place},
        collectors::{
            Gauge, Range, Task, choose_counter_events, choose_counter_spans, set_tensor_budget,
            task, tensor,
        },
        flows::events::{
            frame_ends, frame_is_thrown_into, frame_resumes, frame_yields, prepare_thread,
        },
        logger::{log_enabled, set_log_level, write_log},
        portable::{Link, PortableSpan, current},
        region::{Region, measure, scope},
        session::Session,
        span::{Span, enabled},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        #[cfg(feature = "reading")]
        crate::reading::register(module)?;
        crate::spares::configure(module.py())?;
        crate::span_functions::register(module)
    }
}
