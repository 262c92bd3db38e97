//! What every format is given, and what it gives back.

use std::path::Path;

use wakeline_model::Source;
use wakeline_summary::{Filter, GapRow, Measure, TimeOrder};

/// What to export, in any format.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The input.
    pub source: &'a dyn Source,
    /// Which of its records to keep.
    pub filter: &'a Filter,
    /// Whether to keep call stacks, where the input and the format have them.
    pub stacks: bool,
    /// What folded stacks count.
    pub weight: Measure,
    /// The user whose job it was, for formats that name one; by default, whoever exports it.
    pub uid: Option<u32>,
    /// A folder for unnamed files that hold what does not fit in memory.
    pub scratch: &'a Path,
    /// Called with the number of events in each block that has been read or skipped.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Request<'a> {
    /// The selected events, by their start.
    pub(crate) fn events(&self) -> TimeOrder<'a> {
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
    pub(crate) fn add_gaps(&mut self, gaps: Vec<GapRow>) {
        self.gaps.extend(gaps);
        self.gaps.sort();
        self.gaps.dedup();
    }
}
