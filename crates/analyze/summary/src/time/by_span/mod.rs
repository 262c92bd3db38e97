//! The split of time again, by span and by round.
//!
//! It is of the threads that lead the spans: in each tree of processes the topmost that have any,
//! and in each of those the main thread if that has. Rounds are led likewise. [`cells`] says what
//! such a thread did where, and [`causes`] gives that its causes.

mod causes;
mod cells;

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, NameId, ProcessId, StackId};

use super::split::{Cause, Shares, Split};
use super::thread::Thread;
use super::trees::Trees;
use crate::{Selection, Site};

/// The time in the spans of one name, or in one round: the mean over the leading threads that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartTime {
    /// The round, if it is one.
    pub round: Option<u64>,
    /// The innermost span; `None` outside all. Of a round, the one that has `site`.
    pub span: Option<String>,
    /// By cause. Waits for other threads and processes count as what those did.
    pub time: Split,
    /// How much of it was such waits.
    pub waiting_ns: u64,
    /// The line with the most time in I/O and waits.
    pub site: Option<Arc<Site>>,
    /// That time, on the thread that has most.
    pub site_ns: u64,
}

/// Where the time in a run's spans went. Without spans it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimeBySpan {
    /// The longest first.
    pub spans: Vec<PartTime>,
    /// In order of round: the longest [`Self::MAX_ROUNDS`].
    pub rounds: Vec<PartTime>,
    /// How many rounds those were chosen from.
    pub round_count: usize,
    /// The median time of all of them.
    pub median_round_ns: u64,
    /// Whether a thread had more rounds than are followed, so that its last are not among them.
    pub lacks_late_rounds: bool,
}

impl TimeBySpan {
    /// The limit on [`Self::rounds`].
    pub const MAX_ROUNDS: usize = 10_000;
}

/// A line's time, span and stack.
type Line = (u64, Option<NameId>, Option<StackId>);

#[derive(Default)]
struct Part {
    threads: u32,
    shares: Shares,
    waiting: f64,
    line: Line,
}

impl Part {
    fn add(&mut self, more: &Self) {
        self.threads += more.threads;
        self.shares.add(&more.shares, 1.0);
        self.waiting += more.waiting;
        self.line = self.line.max(more.line);
    }
}

/// Sums over threads.
#[derive(Default)]
pub(super) struct Parts {
    spans: FxHashMap<Option<NameId>, Part>,
    rounds: FxHashMap<u64, Part>,
    lacks_late_rounds: bool,
}

impl Parts {
    /// `threads` are as `follow` takes them, and `resolved` has what each of their stretches came to.
    pub fn add_tree(
        &mut self,
        trees: &Trees,
        selection: &Selection,
        threads: &[Thread],
        resolved: &[Vec<Shares>],
    ) {
        let processes = &trees.source.catalog().processes;
        // Whether a process, or one above it, leads spans, and rounds.
        let mut led = FxHashMap::<ProcessId, [bool; 2]>::default();
        let all = Vec::from_iter(threads.iter().zip(resolved));
        for threads in all.chunk_by(|a, b| a.0.process == b.0.process) {
            let id = threads[0].0.process;
            let above = processes[id.index()].parent.and_then(|it| led.get(&it));
            let (mut is_led, mut has) = (above.copied().unwrap_or_default(), [false; 2]);
            let has_spans = !trees.span_blocks[id.index()].is_empty();
            let is_wanted = has_spans && is_led != [true; 2] && selection.keeps_process(id);
            let mut cells = match is_wanted {
                true => cells::of_process(trees, id),
                false => FxHashMap::default(),
            };
            for (thread, resolved) in threads {
                let Some(cells) = cells.remove(&thread.tid) else {
                    continue;
                };
                let mut own = causes::of_thread(thread, resolved, cells);
                has = [true, has[1] || !own.rounds.is_empty()];
                own.spans.retain(|_, _| !is_led[0]);
                own.rounds.retain(|_, _| !is_led[1]);
                self.merge(own);
                if thread.is_main {
                    is_led = [true, is_led[1] || has[1]];
                }
            }
            led.insert(id, [0, 1].map(|at| is_led[at] || has[at]));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.lacks_late_rounds |= other.lacks_late_rounds && !other.rounds.is_empty();
        (other.spans.iter()).for_each(|(span, it)| self.spans.entry(*span).or_default().add(it));
        (other.rounds.iter())
            .for_each(|(round, it)| self.rounds.entry(*round).or_default().add(it));
    }

    pub fn finish(self, catalog: &Catalog, is_measured: &dyn Fn(Cause) -> bool) -> TimeBySpan {
        let mut sites = FxHashMap::default();
        let mean = |part: &Part, ns: f64| (ns / f64::from(part.threads)) as u64;
        let mut row = |round, span: Option<NameId>, part: &Part| {
            let ns = |cause| {
                Some(mean(part, part.shares[cause])).filter(|ns| *ns > 0 || is_measured(cause))
            };
            let (site_ns, _, stack) = part.line;
            let find = || catalog.site(stack?).map(Site::from).map(Arc::new);
            PartTime {
                round,
                span: span.map(|id| catalog.names[id.index()].clone()),
                time: Split::new(Cause::ALL.map(ns)),
                waiting_ns: mean(part, part.waiting),
                site: sites.entry(stack).or_insert_with(find).clone(),
                site_ns,
            }
        };
        let mut spans =
            Vec::from_iter(self.spans.iter().map(|(span, part)| row(None, *span, part)));
        spans.sort_by_cached_key(|it| (Reverse(it.time.total_ns()), it.span.clone()));

        let length = |part: &Part| mean(part, part.shares.total());
        let mut rounds = Vec::from_iter(&self.rounds);
        rounds.sort_unstable_by_key(|(round, part)| (Reverse(length(part)), **round));
        let median_round_ns = rounds.get(rounds.len() / 2).map_or(0, |it| length(it.1));
        rounds.truncate(TimeBySpan::MAX_ROUNDS);
        rounds.sort_unstable_by_key(|(round, _)| **round);
        TimeBySpan {
            spans,
            rounds: (rounds.into_iter())
                .map(|(round, part)| row(Some(*round), part.line.1, part))
                .collect(),
            round_count: self.rounds.len(),
            median_round_ns,
            lacks_late_rounds: self.lacks_late_rounds,
        }
    }
}
