//! The trait that inputs implement.

use crate::{
    Activity, CallTally, Catalog, Event, FileCounters, Gap, LibraryCounters, ProcessId, Record,
    RecordBlock, View,
};

/// What is known of a block of events without reading it, so that filters can skip it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The process that all its events belong to.
    pub process: ProcessId,
    /// How many events it holds.
    pub events: u64,
    /// The earliest `start_ns` in it.
    pub first_start_ns: u64,
    /// The latest `start_ns` in it.
    pub last_start_ns: u64,
}

/// An opened input. Blocks can be read in any order and from several threads.
pub trait Source: Sync {
    /// The tables that events point into.
    fn catalog(&self) -> &Catalog;

    /// The blocks of events. Their time ranges may overlap.
    fn blocks(&self) -> &[Block];

    /// Replaces the contents of `events` with block `index`, in no particular order.
    ///
    /// # Errors
    ///
    /// A damaged block leaves `events` empty and is described by the returned gap.
    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap>;

    /// Counts for each file, if the input keeps those instead of a complete list of events.
    fn counters(&self) -> &[FileCounters] {
        &[]
    }

    /// The same for the layers that have objects.
    fn library_counters(&self) -> &[LibraryCounters] {
        &[]
    }

    /// Every call by its stack, if the input keeps that beside its counters. These are the same
    /// calls as the counters and the events stand for, so a sum takes only one of them.
    fn call_tallies(&self) -> &[CallTally] {
        &[]
    }

    /// Bytes over time, if the input keeps those instead of a complete list of events.
    fn activity(&self) -> &[Activity] {
        &[]
    }

    /// Why the input's format, or the way it was made, cannot supply `view`, and what to do: one
    /// or two whole sentences.
    fn lacks(&self, _view: View) -> Option<&str> {
        None
    }

    /// The blocks of spans and of the collectors' records. Their time ranges may overlap.
    fn record_blocks(&self) -> &[RecordBlock] {
        &[]
    }

    /// Replaces the contents of `records` with record block `index`, in no particular order.
    ///
    /// # Errors
    ///
    /// A damaged block leaves `records` empty and is described by the returned gap.
    fn read_records(&self, _index: usize, records: &mut Vec<Record>) -> Result<(), Gap> {
        records.clear();
        Ok(())
    }
}
