//! What a thread did in each span and round, interval by interval.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Doing, NameId, ProcessId, Record, Span, StackId, TimeSlice, interval};

use crate::time::table::{Sums, overlaps};
use crate::time::trees::Trees;

/// A thread's later rounds count as none.
const MOST_ROUNDS: usize = 200_000;

/// The innermost span, and its round.
pub(super) type Within = (Option<NameId>, Option<u64>);

#[derive(Default)]
pub(super) struct Cell {
    /// How long a span that stays on its thread was the innermost.
    pub elapsed: f64,
    pub sums: Sums,
}

/// One thread's.
#[derive(Default)]
pub(super) struct Cells {
    /// By the start of the interval.
    pub cells: FxHashMap<(u64, Within), Cell>,
    /// The time in calls and waits.
    pub lines: FxHashMap<(Within, StackId), f64>,
    /// The names of spans that the thread was in only at times.
    pub portable: FxHashSet<NameId>,
    pub lacks_late_rounds: bool,
    rounds: FxHashSet<u64>,
    /// The spans that have begun, with their ends, and how far they have been counted.
    open: Vec<(u64, Within)>,
    now_ns: u64,
}

impl Cells {
    fn admit(&mut self, round: Option<u64>) -> Option<u64> {
        let round = round?;
        if self.rounds.len() < MOST_ROUNDS {
            self.rounds.insert(round);
        } else if !self.rounds.contains(&round) {
            self.lacks_late_rounds = true;
            return None;
        }
        Some(round)
    }

    fn advance(&mut self, until_ns: u64) {
        while let Some(&(end_ns, within)) = self.open.last() {
            let reached_ns = end_ns.min(until_ns);
            while self.now_ns < reached_ns {
                let Range { start, end } = interval(self.now_ns);
                let cell = self.cells.entry((start, within)).or_default();
                cell.elapsed += (end.min(reached_ns) - self.now_ns) as f64;
                self.now_ns = end.min(reached_ns);
            }
            if end_ns > until_ns {
                break;
            }
            self.open.pop();
        }
        self.now_ns = self.now_ns.max(until_ns);
    }

    /// Spans come in order of their start. None lasts past `last_ns`.
    fn add_span(&mut self, span: &Span, last_ns: u64) {
        let round = self.admit(span.round);
        if span.is_portable {
            self.portable.insert(span.name);
            return;
        }
        let end_ns = (span.duration_ns).map_or(last_ns, |ns| span.start_ns.saturating_add(ns));
        self.advance(span.start_ns.min(last_ns));
        self.open
            .push((end_ns.min(last_ns), (Some(span.name), round)));
    }

    fn add_slice(&mut self, slice: &TimeSlice) {
        let Some(ns) = slice.ns.filter(|_| slice.doing < Doing::OnCore) else {
            return;
        };
        let within = (slice.span, self.admit(slice.round));
        for (start_ns, overlap) in overlaps(slice.start_ns..slice.start_ns + slice.length_ns) {
            let cell = self.cells.entry((start_ns, within)).or_default();
            (cell.sums).add(slice.doing, ns as f64 * overlap / slice.length_ns as f64);
        }
        let is_outermost = slice.doing < Doing::Running && slice.doing != Doing::NestedFileCall;
        if let Some(stack) = slice.stack.filter(|_| is_outermost) {
            *self.lines.entry((within, stack)).or_default() += ns as f64;
        }
    }
}

/// Those of each thread that began a span. Damage is reported where the blocks are read for their own sake.
pub(super) fn of_process(trees: &Trees, id: ProcessId) -> FxHashMap<u32, Cells> {
    let (source, mut threads) = (trees.source, FxHashMap::<u32, Cells>::default());
    let end_ns = source.catalog().processes[id.index()].end_ns;
    let last_ns = end_ns.unwrap_or(u64::MAX).min(trees.duration_ns);
    let first_ns = |block: &usize| source.record_blocks()[*block].first_start_ns;
    let mut blocks = trees.span_blocks[id.index()].clone();
    blocks.sort_by_key(first_ns);
    let (mut records, mut coming) = (Vec::new(), Vec::new());
    for (at, &block) in blocks.iter().enumerate() {
        let _ = source.read_records(block, &mut records);
        coming.extend(records.drain(..).rev().filter_map(|record| match record {
            Record::Span(span) if span.clock.is_none() => Some(span),
            _ => None,
        }));
        coming.sort_by_key(|span| Reverse((span.start_ns, span.depth)));
        let next_ns = blocks.get(at + 1).map(first_ns);
        while let Some(span) = coming.pop_if(|it| next_ns.is_none_or(|ns| it.start_ns < ns)) {
            threads
                .entry(span.tid)
                .or_default()
                .add_span(&span, last_ns);
        }
    }
    threads.values_mut().for_each(|it| it.advance(last_ns));
    for &block in &trees.blocks[id.index()] {
        let _ = source.read_records(block, &mut records);
        for record in &records {
            if let Record::Time(slice) = record
                && let Some(cells) = threads.get_mut(&slice.tid)
            {
                cells.add_slice(slice);
            }
        }
    }
    threads
}
