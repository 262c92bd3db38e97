//! What an input holds, found by reading all of it.

use wakeline_model::{Accounting, Gap, Source};

use crate::gaps::shape;
use crate::{Filter, GapRow, RunRow, SpanIoRow, Summarizer};

/// The counts of an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inventory {
    /// What ran.
    pub run: RunRow,
    /// Events that can be read.
    pub events: u64,
    /// Calls in its counters, be they events too or not; `None` if it has no counters.
    pub counted_calls: Option<u64>,
    /// Events that never returned.
    pub unfinished: u64,
    /// Spans that can be read, by name.
    pub spans: Vec<SpanIoRow>,
    /// Blocks of events, readable or not.
    pub blocks: usize,
    /// Processes.
    pub processes: usize,
    /// Paths with at least one call.
    pub files: usize,
    /// Distinct stacks.
    pub stacks: usize,
    /// Sites with at least one event.
    pub sites: usize,
    /// Executables and libraries.
    pub modules: usize,
    /// Recorded and dropped records by kind.
    pub accounting: Vec<Accounting>,
    /// What is missing.
    pub gaps: Vec<GapRow>,
}

impl Inventory {
    /// Reads every block. `progress` is called as by [`summarize`].
    pub fn take(source: &dyn Source, progress: &(dyn Fn(u64) + Sync)) -> Self {
        let mut summary = Summarizer::new(&Filter::default()).of(source, progress);
        let catalog = source.catalog();
        let run = summary.runs.remove(0);
        Self {
            events: if run.is_counted {
                run.events
            } else {
                summary.totals.calls
            },
            counted_calls: run.is_counted.then_some(summary.totals.calls),
            run,
            unfinished: summary.totals.unfinished,
            spans: summary.spans,
            blocks: source.blocks().len(),
            processes: catalog.processes.len(),
            files: summary.files.len(),
            stacks: catalog.stacks.len(),
            sites: summary.sites.len(),
            modules: catalog.modules.len(),
            accounting: summary.accounting,
            gaps: summary.gaps,
        }
    }

    /// Adds the gaps from another check of the same input, except those that reading it found.
    pub fn add_gaps(&mut self, gaps: Vec<Gap>) {
        let known: Vec<_> = self.gaps.iter().map(|row| shape(&row.gap)).collect();
        for gap in gaps {
            let detail = shape(&gap).detail;
            if !known.iter().any(|it| it.detail.starts_with(&detail)) {
                let (input, count) = (0, 1);
                self.gaps.push(GapRow { gap, input, count });
            }
        }
        self.gaps.sort();
    }
}
