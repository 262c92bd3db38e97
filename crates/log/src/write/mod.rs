//! Making logs.

mod resume;
mod sink;
mod writer;

pub use resume::{Resumed, first_checkpoint, resume};
pub use writer::Writer;
