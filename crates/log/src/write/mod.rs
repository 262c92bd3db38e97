//! Making logs.

mod resume;
mod sink;
mod writer;

pub use resume::{Resumed, resume};
pub use writer::Writer;
