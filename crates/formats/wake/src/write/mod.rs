//! Making logs.

mod amend;
mod join;
mod packer;
mod refusal;
mod resume;
mod sink;
mod writer;

pub use amend::{Amendment, amend};
pub use join::join;
pub use packer::Packer;
pub use resume::{Resumed, first_checkpoint, resume};
pub use writer::Writer;
