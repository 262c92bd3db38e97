//! The parallel pass over an input's events.
//!
//! There is one set of tables, however many threads read. Each thread sums into small tables of
//! its own and empties them when they fill. Sums commute, so the order does not matter.

mod by_span;
mod counted;
mod fallback;
mod files;
mod rank_files;
mod tallied;
mod tally;
mod worker;

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Event, Gap, Layer, Op, PathId, ProcessId, Source};

use crate::filter::Selection;
use crate::gaps::LostBlocks;
use crate::layers::LibraryPass;
use crate::sums::{Role, Sums};
use crate::totals::Totals;
pub(crate) use by_span::BySpan;
pub(crate) use counted::counted_calls;
pub(crate) use counted::{reach_the_kernel, unlisted};
pub(crate) use fallback::FallbackFiles;
use files::Files;
use rank_files::RankFiles;
pub(crate) use tallied::kept_tallies;
use tally::Tally;
pub(crate) use tally::{CallKey, Key};
use worker::Worker;

/// The row of events that have no site.
pub(crate) const NO_SITE: u32 = 0;

/// A thread seldom leaves more than one call unfinished.
pub(crate) const MAX_UNFINISHED: usize = 100_000;

/// Each thread holds a decoded block, so this bounds memory on machines with many cores.
const MAX_THREADS: usize = 16;
/// Below this, starting threads costs more than it saves.
const MIN_PARALLEL_EVENTS: u64 = 100_000;

/// The sums of all inputs so far, by row.
#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) files: Files,
    /// For each site, its sums by call.
    pub(crate) sites: Vec<Mutex<FxHashMap<CallKey, Sums>>>,
    /// The earliest unfinished calls, with the latest of them on top.
    pub(crate) unfinished: Mutex<BinaryHeap<Unfinished>>,
}

/// The rows that one input's ids stand for.
pub(crate) struct Rows {
    pub(crate) input: usize,
    /// Empty if each path's row is its id, as in a first input.
    pub(crate) of_path: Vec<PathId>,
    pub(crate) of_stack: Vec<u32>,
    pub(crate) of_call: Vec<(u32, Op, Layer)>,
    /// By [`counted_calls`]; empty if the input has no counters.
    pub(crate) of_counted: Vec<u32>,
}

impl Rows {
    #[inline(always)]
    pub(crate) fn file(&self, path: PathId) -> u32 {
        self.of_path.get(path.index()).unwrap_or(&path).0
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unfinished {
    pub(crate) start_ns: u64,
    pub(crate) input: usize,
    pub(crate) pid: u32,
    pub(crate) tid: u32,
    pub(crate) rank: Option<u32>,
    pub(crate) key: Key,
}

/// One input's pass.
pub(crate) struct Fold<'a> {
    pub(crate) source: &'a dyn Source,
    pub(crate) selection: &'a Selection<'a>,
    pub(crate) rows: &'a Rows,
    pub(crate) tables: &'a Tables,
    pub(crate) libraries: &'a LibraryPass<'a>,
    /// Is shown all the events of each block.
    pub(crate) observe_recorded: &'a (dyn Fn(&[Event]) + Sync),
    pub(crate) observe: &'a (dyn Fn(usize, &[Event]) + Sync),
}

/// What a pass finds that belongs to its input alone.
#[derive(Default)]
pub(crate) struct Folded {
    pub(crate) by_process: Vec<Totals>,
    /// How many ranks used each path; empty if none did.
    pub(crate) ranks_by_path: Vec<u32>,
    pub(crate) lost: LostBlocks,
    pub(crate) by_span: BySpan,
    /// Counted calls that the input does not divide among its ranks.
    pub(crate) of_all_ranks: Totals,
    /// Counted calls that the filter could not judge.
    pub(crate) undecided: Option<Gap>,
}

impl Fold<'_> {
    /// Adds the selected events to the tables.
    pub(crate) fn run(&self, progress: &(dyn Fn(u64) + Sync)) -> Folded {
        let (catalog, blocks) = (self.source.catalog(), self.source.blocks());
        let (mut kept, skipped): (Vec<_>, Vec<_>) =
            (0..blocks.len()).partition(|&index| self.selection.keeps_block(&blocks[index]));
        for &index in &skipped {
            progress(blocks[index].events);
        }
        if let Some(folded) = self.add_tallied() {
            let lost = self.observe(&kept, progress);
            return Folded { lost, ..folded };
        }
        let rank_files = RankFiles::new(self.source, &mut kept);
        let fallbacks =
            FallbackFiles::new(catalog, counted::reach_the_kernel(self.source.counters()));
        let has_mpiio = catalog.calls.iter().any(|call| call.layer == Layer::MpiIo);
        let by_process = Mutex::new(vec![Totals::default(); catalog.processes.len()]);
        let add_to_process = |block: usize, totals: Totals| {
            lock(&by_process)[blocks[block].process.index()].add(&totals);
        };
        let lost = Mutex::new(LostBlocks::default());
        let by_span = Mutex::new(BySpan::default());
        let add_to_spans = |events: &[Event], totals, role_of: &RoleOf<'_>| {
            if catalog.names.is_empty() {
                return lock(&by_span).entry(None).or_default().add(&totals);
            }
            let selected = events.iter().filter(|it| self.selection.keeps_event(it));
            by_span::add(
                &by_span,
                selected.filter_map(|event| {
                    let (_, op, layer) = self.rows.of_call[event.call.index()];
                    Some((event, role_of(event, layer)?, Sums::of(event, op)))
                }),
            );
        };

        self.each_block(&kept, &|index, events, worker| {
            if let Err(gap) = self.source.read_block(index, events) {
                lock(&lost).add(index, blocks[index].events, gap);
            }
            (self.observe_recorded)(events);
            self.libraries.take(events);
            // A constant role compiles to a faster loop.
            let totals = if has_mpiio {
                self.add_block(events, worker, |event, layer| Some(role(event, layer)))
            } else {
                self.add_block(events, worker, |_, _| Some(Role::Direct))
            };
            add_to_process(index, totals);
            (self.observe)(index, events);
            add_to_spans(events, totals, &|event, layer| Some(role(event, layer)));
            fallbacks.note(events, Some(self.selection));
            if let Some(rank) = catalog.processes[blocks[index].process.index()].rank {
                let selected = events.iter().filter(|it| self.selection.keeps_event(it));
                rank_files.add(rank, selected.map(|event| event.path));
            }
            progress(blocks[index].events);
        });

        // Most jobs need neither of these passes. Damage is reported by the first one only.
        if fallbacks.any() {
            self.each_block(&skipped, &|index, events, _| {
                if fallbacks.any() && self.source.read_block(index, events).is_ok() {
                    fallbacks.note(events, None);
                }
            });
        }
        if fallbacks.any() {
            self.each_block(&kept, &|index, events, worker| {
                if self.source.read_block(index, events).is_ok() {
                    let role =
                        |event: &Event, _| fallbacks.includes(event).then_some(Role::Fallback);
                    let totals = self.add_block(events, worker, role);
                    add_to_process(index, totals);
                    add_to_spans(events, totals, &role);
                }
            });
        }
        let mut folded = Folded {
            by_process: into_inner(by_process),
            ranks_by_path: rank_files.into_counts(),
            lost: into_inner(lost),
            by_span: into_inner(by_span),
            of_all_ranks: Totals::default(),
            undecided: None,
        };
        self.add_counted(&mut folded);
        folded
    }

    /// Shows `blocks` to the findings alone, for an input whose sums come from its tallies.
    fn observe(&self, blocks: &[usize], progress: &(dyn Fn(u64) + Sync)) -> LostBlocks {
        let lost = Mutex::new(LostBlocks::default());
        self.each_block(blocks, &|index, events, _| {
            let count = self.source.blocks()[index].events;
            if let Err(gap) = self.source.read_block(index, events) {
                lock(&lost).add(index, count, gap);
            }
            (self.observe)(index, events);
            progress(count);
        });
        into_inner(lost)
    }

    /// Starts on `blocks` in order, each with its thread's buffer for events and its worker.
    fn each_block(&self, blocks: &[usize], visit: &Visit<'_>) {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut worker = Worker::new(self.tables);
            let mut events = Vec::new();
            while let Some(&index) = blocks.get(next.fetch_add(1, Relaxed)) {
                visit(index, &mut events, &mut worker);
            }
            worker.finish();
        };
        if count_events(self.source) < MIN_PARALLEL_EVENTS {
            work();
        } else {
            let threads = rayon::current_num_threads().min(MAX_THREADS);
            (0..threads).into_par_iter().for_each(|_| work());
        }
    }

    /// Adds the selected events to which `role_of` gives a role, and returns their totals.
    fn add_block(
        &self,
        events: &[Event],
        worker: &mut Worker<'_>,
        role_of: impl Fn(&Event, Layer) -> Option<Role>,
    ) -> Totals {
        let rows = self.rows;
        for event in events.iter().filter(|it| self.selection.keeps_event(it)) {
            let (call, op, layer) = rows.of_call[event.call.index()];
            let Some(role) = role_of(event, layer) else {
                continue;
            };
            let key = Key {
                site: event.stack.map_or(NO_SITE, |id| rows.of_stack[id.index()]),
                call: CallKey::new(call, op, role),
                file: rows.file(event.path),
            };
            worker.tally(key, Tally::of(event));
            if event.duration_ns.is_none() && role != Role::Fallback {
                self.note_unfinished(event.process, event.tid, event.start_ns, key);
            }
        }
        worker.end_block()
    }

    #[cold]
    fn note_unfinished(&self, process: ProcessId, tid: u32, start_ns: u64, key: Key) {
        let process = &self.source.catalog().processes[process.index()];
        let mut earliest = lock(&self.tables.unfinished);
        earliest.push(Unfinished {
            start_ns,
            input: self.rows.input,
            pid: process.pid,
            tid,
            rank: process.rank,
            key,
        });
        if earliest.len() > MAX_UNFINISHED {
            earliest.pop();
        }
    }
}

type RoleOf<'a> = dyn Fn(&Event, Layer) -> Option<Role> + 'a;
type Visit<'a> = dyn Fn(usize, &mut Vec<Event>, &mut Worker<'_>) + Sync + 'a;

#[inline]
pub(crate) fn role(event: &Event, layer: Layer) -> Role {
    match layer.is_library() {
        true => Role::MpiIo,
        false if event.parents.get(Layer::MpiIo).is_none() => Role::Direct,
        false => Role::Nested,
    }
}

pub(crate) fn count_events(source: &dyn Source) -> u64 {
    let blocks = source.blocks().iter();
    blocks.fold(0, |sum, block| sum.saturating_add(block.events))
}

/// A panic in a worker already ends the fold, so poisoning adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A mutex's value, poisoned or not.
pub fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
