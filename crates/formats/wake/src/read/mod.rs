//! Opening logs.

mod job;
mod load;
mod problems;
mod reader;
mod repair;
mod survey;

pub(crate) use load::Loader;
pub(crate) use problems::Problems;
pub use reader::{Reader, SectionTotal};
pub(crate) use survey::find_sections;
