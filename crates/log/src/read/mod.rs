//! Opening logs.

mod load;
mod problems;
mod reader;
mod repair;

pub(crate) use load::load;
pub(crate) use problems::Problems;
pub use reader::{Reader, SectionTotal};
