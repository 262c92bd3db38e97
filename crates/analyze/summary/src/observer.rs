//! The seam through which findings are made in the summary's own pass over the events.

use wakeline_model::{Event, PathId, Source};

use crate::filter::Selection;
use crate::finding::Finding;
use crate::time::RunTime;

/// The input that an [`Observer`] is about to see.
#[derive(Clone, Copy)]
pub struct Observed<'a> {
    /// Its position among the summary's inputs.
    pub input: usize,
    /// Its records.
    pub source: &'a dyn Source,
    /// Which of its events are wanted.
    pub selection: &'a Selection<'a>,
    /// By stack: a number that it shares with the stacks of the same site.
    pub site_rows: &'a [u32],
    /// Where its time went; `None` if it has no time slices.
    pub time: Option<&'a RunTime>,
}

/// What the summary knows of a file in one input.
pub struct FileFacts {
    /// The bytes read from it.
    pub bytes_read: u64,
    /// The bytes written to it.
    pub bytes_written: u64,
    /// How many ranks used it.
    pub ranks: u32,
}

/// Sees the blocks of one input as the summary reads them.
pub trait Observer: Sync {
    /// Takes a block as it was recorded, before [`Self::observe`] does.
    fn observe_recorded(&self, _events: &[Event]) {}
    /// Takes the events of one block, without those of the layers that have objects. Blocks come from
    /// any thread, in any order.
    fn observe(&self, block: usize, events: &[Event]);
    /// What it found, once it has seen every block.
    fn finish(self: Box<Self>, facts: &dyn Fn(PathId) -> FileFacts) -> Vec<Finding>;
}

/// Makes the observer of an input.
pub type NewObserver = for<'a> fn(Observed<'a>) -> Box<dyn Observer + 'a>;

/// Finds nothing, for a summary of totals alone.
impl Observer for () {
    fn observe(&self, _: usize, _: &[Event]) {}

    fn finish(self: Box<Self>, _: &dyn Fn(PathId) -> FileFacts) -> Vec<Finding> {
        Vec::new()
    }
}
