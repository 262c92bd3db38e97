//! Files for other tools, one module a format.
//!
//! Each format takes a [`Request`] and an empty output, and gives an [`Exported`]. The caller opens
//! the input, gives the finished output its name, and shows what was left out. This crate does not
//! know how the input was read, and prints nothing.

#![forbid(unsafe_code)]

pub mod darshan;
mod labels;
pub mod parquet;
pub mod profile;
pub mod timeline;

use std::path::Path;

use wakeline_model::Source;
use wakeline_summary::{Filter, GapRow, TimeOrder};

/// What to export, in any format.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The input.
    pub source: &'a dyn Source,
    /// Which of its records to keep.
    pub filter: &'a Filter,
    /// Whether to keep call stacks, where the input and the format have them.
    pub stacks: bool,
    /// A folder for unnamed files that hold what does not fit in memory.
    pub scratch: &'a Path,
    /// Called with the number of events in each block that has been read or skipped.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Request<'a> {
    /// The selected events, by their start.
    fn events(&self) -> TimeOrder<'a> {
        TimeOrder::new(self.source, self.filter, self.progress)
    }
}

/// How an export went.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// How many of the input's records went into it.
    pub records: u64,
    /// What the input is known to lack.
    pub gaps: Vec<GapRow>,
    /// What the output lacks besides, each with what to do about it.
    pub notices: Vec<String>,
}

impl Exported {
    /// Each pass over an input names all of its gaps again.
    fn add_gaps(&mut self, gaps: Vec<GapRow>) {
        self.gaps.extend(gaps);
        self.gaps.sort();
        self.gaps.dedup();
    }
}

/// A count, for formats whose numbers have a sign.
fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
