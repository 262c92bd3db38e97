//! Recognises a file by its content, or a job's folder of parts, and opens it as records.
//!
//! This is the one place that knows which formats exist. It analyses nothing and prints nothing:
//! damage is left in the catalog's gaps for the caller to show.

#![forbid(unsafe_code)]

mod error;
mod format;
mod input;
mod parts;
mod recognise;
mod stream;

pub use error::Error;
pub use input::{Input, open};
pub use wakeline_log::SectionTotal;
