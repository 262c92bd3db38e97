//! Folding the spans of any number of inputs into one summary.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use wakeline_model::{Catalog, Gap, Record, RecordBlock, RecordKind, Source, Span};
use wakeline_summary::{Filter, GapRow, LostBlocks, Selection};

use super::by_parent::ByParent;
use super::by_thread::{ByThread, Thread};
use super::keys::{Key, Keys};
use super::rounds::{Owner, RoundCells};
use super::totals::{Children, Interval, SpanTotals};
use super::{SpanRow, SpanSummary, ranks};
use crate::absence::{absences, ranks_of};

/// The kind of record in a catalog's accounting.
const KIND: &str = "span";

/// What to compute besides the table by name.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpanOptions {
    /// The tree.
    pub tree: bool,
    /// The table by round and rank.
    pub rounds: bool,
    /// Leaves out this many of the lowest-numbered rounds, of each input and those before it.
    pub skip: usize,
    /// The ranks below this must each have a span.
    pub expect_ranks: Option<u32>,
}

/// The table by name of one input. The filter's paths are not looked at, as spans have none.
pub fn span_table(source: &dyn Source, filter: &Filter) -> SpanSummary {
    let mut summarizer = SpanSummarizer::new(filter, SpanOptions::default());
    summarizer.add(b"", source, &|_| {});
    summarizer.finish()
}

/// Takes inputs one at a time, so that only one need be open.
pub struct SpanSummarizer<'a> {
    filter: &'a Filter,
    options: SpanOptions,
    keys: Keys,
    threads: ByThread,
    totals: SpanTotals,
    cells: RoundCells,
    /// The processes of the inputs that have ended.
    owners: Vec<Owner>,
    /// For each process of the current input, whether a span of its was kept.
    has_span: Vec<bool>,
    /// The ranks that have spans, and all those of the inputs' jobs.
    ranks: BTreeSet<u32>,
    job_ranks: BTreeSet<u32>,
    /// Each name, with each rank that has it.
    names: FxHashSet<(Key, u32)>,
    skipped_rounds: BTreeSet<u64>,
    summary: SpanSummary,
}

impl<'a> SpanSummarizer<'a> {
    /// Spans on another clock have no time in the run, so a filter by time leaves them out.
    pub fn new(filter: &'a Filter, options: SpanOptions) -> Self {
        let mut summarizer = Self {
            filter,
            options,
            keys: Keys::default(),
            threads: ByThread::default(),
            totals: SpanTotals::default(),
            cells: RoundCells::default(),
            owners: Vec::new(),
            has_span: Vec::new(),
            ranks: BTreeSet::new(),
            job_ranks: BTreeSet::new(),
            names: FxHashSet::default(),
            skipped_rounds: BTreeSet::new(),
            summary: SpanSummary::default(),
        };
        summarizer.totals.wants_tree = options.tree;
        summarizer.summary.accounting.kind = KIND.to_owned();
        summarizer
    }

    /// Whether [`Self::stream`] may be used. A filter or skipped rounds need the whole input first.
    pub fn can_stream(&self) -> bool {
        !self.filter.is_set() && self.options.skip == 0
    }

    /// Takes a span of the input that is added next, in place of one in its blocks. The catalog may
    /// still be growing. A thread's spans must come in the order of their ends or of their starts.
    pub fn stream(&mut self, catalog: &Catalog, span: &Span) {
        let interval = self.interval(catalog, span, true);
        self.nest_by_thread(span, interval);
    }

    /// Adds an input that has nothing to read, and the gap that says why.
    pub fn add_unread(&mut self, name: &[u8], gap: Gap) {
        let catalog = Catalog {
            gaps: vec![gap],
            ..Catalog::default()
        };
        self.end_input(name, &catalog, &LostBlocks::default());
    }

    /// Adds an input. `progress` is called with the number of records in each block of spans.
    pub fn add(&mut self, name: &[u8], source: &dyn Source, progress: &dyn Fn(u64)) {
        let catalog = source.catalog();
        let selection = Selection::new(self.filter, catalog);
        let blocks = source.record_blocks().iter().enumerate();
        let mut blocks: Vec<_> = blocks.filter(|it| it.1.kind == RecordKind::Span).collect();
        blocks.sort_by_key(|(_, block)| (block.process, block.first_start_ns));
        self.find_skipped_rounds(source, &blocks);

        let (mut records, mut lost) = (Vec::new(), LostBlocks::default());
        for of_process in blocks.chunk_by(|a, b| a.1.process == b.1.process) {
            let mut parents = ByParent::default();
            for &(index, block) in of_process {
                progress(block.records);
                if !selection.keeps_process(block.process) {
                    self.summary.left_out = self.summary.left_out.saturating_add(block.records);
                    continue;
                }
                let reached = Some(block.first_start_ns);
                parents.advance(reached, &mut self.threads, &mut self.totals);
                match source.read_records(index, &mut records) {
                    Ok(()) => self.add_block(catalog, &records, &mut parents),
                    Err(gap) => lost.add(index, block.records, gap),
                }
            }
            parents.advance(None, &mut self.threads, &mut self.totals);
            self.threads.finish(&mut self.totals);
        }
        (self.totals).graft(source, |span| self.keys.of(catalog, span));
        self.end_input(name, catalog, &lost);
    }

    fn find_skipped_rounds(&mut self, source: &dyn Source, blocks: &[(usize, &RecordBlock)]) {
        let (lowest, skip) = (&mut self.skipped_rounds, self.options.skip);
        let mut records = Vec::new();
        for (index, _) in blocks.iter().filter(|_| skip > 0) {
            // Damage is reported when the block is read again.
            let _ = source.read_records(*index, &mut records);
            for round in spans(&records).filter_map(|span| span.round) {
                let is_low = lowest.len() < skip || Some(&round) < lowest.last();
                if is_low && lowest.insert(round) && lowest.len() > skip {
                    lowest.pop_last();
                }
            }
        }
        self.summary.skipped_rounds.extend(&*lowest);
        self.summary.skipped_rounds.sort_unstable();
        self.summary.skipped_rounds.dedup();
    }

    fn add_block(&mut self, catalog: &Catalog, records: &[Record], parents: &mut ByParent) {
        let mut on_other_clocks = Vec::new();
        for span in spans(records) {
            let interval = self.interval(catalog, span, self.keeps(span));
            match span.clock {
                None => parents.push(span, interval),
                Some(_) => on_other_clocks.push((span, interval)),
            }
        }
        on_other_clocks.sort_by_key(|(_, interval)| (interval.end_ns(), Reverse(interval.depth)));
        for (span, interval) in on_other_clocks {
            self.nest_by_thread(span, interval);
        }
    }

    fn keeps(&self, span: &Span) -> bool {
        let start_ns = span.clock.is_none().then_some(span.start_ns);
        let (since, until) = (self.filter.since_ns, self.filter.until_ns);
        since.is_none_or(|since| start_ns.is_some_and(|ns| ns >= since))
            && until.is_none_or(|until| start_ns.is_some_and(|ns| ns < until))
            && (span.round).is_none_or(|round| !self.skipped_rounds.contains(&round))
    }

    /// Counts what does not depend on nesting.
    #[inline]
    fn interval(&mut self, catalog: &Catalog, span: &Span, is_kept: bool) -> Interval {
        let key = self.keys.of(catalog, span);
        if is_kept {
            self.has_span.resize(catalog.processes.len(), false);
            self.has_span[span.process.index()] = true;
            if let Some(rank) = catalog.processes[span.process.index()].rank {
                self.names.insert((key, rank));
            }
            if let Some(round) = span.round.filter(|_| self.options.rounds) {
                let process = self.owners.len() as u32 + span.process.0;
                self.cells.add(round, process, key, span.duration_ns);
            }
        } else {
            self.summary.left_out = self.summary.left_out.saturating_add(1);
        }
        Interval {
            key,
            start_ns: span.start_ns,
            duration_ns: span.duration_ns,
            depth: span.depth,
            is_kept,
        }
    }

    #[inline]
    fn nest_by_thread(&mut self, span: &Span, interval: Interval) {
        let children = Children::default();
        (self.threads).add(Thread::of(span), interval, children, &mut self.totals);
    }

    fn end_input(&mut self, name: &[u8], catalog: &Catalog, lost: &LostBlocks) {
        self.threads.finish(&mut self.totals);
        self.keys.end_input();
        let summary = &mut self.summary;
        let input = summary.inputs.len();
        summary.inputs.push(name.to_vec());
        summary.gaps.extend(lost.all_gaps(input, catalog));
        for counts in catalog.accounting.iter().filter(|it| it.kind == KIND) {
            summary.accounting.add(counts);
        }
        self.job_ranks.extend(ranks_of(catalog, self.filter));
        let with_spans = catalog.processes.iter().zip(self.has_span.drain(..));
        (self.ranks).extend(with_spans.filter_map(|(it, has)| it.rank.filter(|_| has)));
        self.owners.extend(catalog.processes.iter().map(|process| {
            let pid = process.pid;
            (process.rank).map_or(Owner::Process { pid, input }, Owner::Rank)
        }));
    }

    /// The summary of all inputs.
    pub fn finish(mut self) -> SpanSummary {
        let mut summary = self.summary;
        let rows;
        (summary.spans, rows) = table(self.keys, &mut self.totals);
        let place = |key: Key| {
            let (row, spans) = (rows[key.index()], &summary.spans);
            (row, spans.partition_point(|it| it.clock < spans[row].clock))
        };
        summary.tree = self.options.tree.then(|| self.totals.tree(&place));

        let wanted = |rank: &u32| self.filter.ranks.is_empty() || self.filter.ranks.contains(rank);
        let expected = (0..self.options.expect_ranks.unwrap_or(0)).filter(wanted);
        let expected = match self.options.expect_ranks {
            Some(_) => expected.collect(),
            None if self.ranks.is_empty() => BTreeSet::new(),
            None => self.job_ranks,
        };
        let names = self.names.iter();
        summary.absences =
            absences(names.map(|(key, rank)| (&*summary.spans[rows[key.index()]].name, *rank)));
        summary.missing_ranks = expected.difference(&self.ranks).copied().collect();
        if self.options.rounds {
            summary.rounds = Some(self.cells.finish(&self.owners, &rows, &expected));
        }
        if let Some(expected) = self.options.expect_ranks {
            let rounds = summary.rounds.as_ref();
            for gap in ranks::gaps(expected, &self.ranks, &summary.missing_ranks, rounds) {
                let (input, count) = (0, 1);
                summary.gaps.push(GapRow { gap, input, count });
            }
        }
        summary.gaps.sort();
        summary
    }
}

fn spans(records: &[Record]) -> impl Iterator<Item = &Span> {
    records.iter().filter_map(|record| match record {
        Record::Span(span) => Some(span),
        _ => None,
    })
}

/// The rows, and the row of each key that has one.
fn table(keys: Keys, totals: &mut SpanTotals) -> (Vec<SpanRow>, Vec<usize>) {
    let row = |((name, clock), key)| {
        let times = totals.durations.take_times(key);
        (key, SpanRow { name, clock, times })
    };
    let mut table: Vec<(Key, SpanRow)> = keys.into_texts().map(row).collect();
    let mut rows = vec![0; table.len()];
    let mut is_in_tree = vec![false; table.len()];
    totals.mark_tree_keys(&mut is_in_tree);
    table
        .retain(|(key, row)| row.times.count + row.times.unfinished > 0 || is_in_tree[key.index()]);
    table.sort_by(|(_, a), (_, b)| {
        (&a.clock, b.times.total_ns, &a.name).cmp(&(&b.clock, a.times.total_ns, &b.name))
    });
    for (position, (key, _)) in table.iter().enumerate() {
        rows[key.index()] = position;
    }
    (table.into_iter().map(|(_, row)| row).collect(), rows)
}
