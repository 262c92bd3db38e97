//! DynamoRIO's final trace format.

mod code;
mod entry;
mod flow;
mod reader;
mod writer;

pub(crate) use code::CodeMap;
pub(crate) use entry::starts;
pub(crate) use reader::{EntryReader, EntryTotals};
pub use writer::{Writer, timestamp};
