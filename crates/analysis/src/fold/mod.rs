//! The parallel pass over an input's events.
//!
//! There is one set of tables, however many threads read. Each thread sums into small tables of
//! its own and empties them when they fill. Sums commute, so the order does not matter.

mod cache;
mod file_set;
mod files;

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Event, Op, ProcessId, Source};

use crate::filter::Selection;
use crate::gaps::LostBlocks;
use crate::{Summary, Totals};
use cache::Cache;
use files::{Batches, Files};

/// The row of events that have no site.
pub(crate) const NO_SITE: u32 = 0;

/// Each thread holds a decoded block, so this bounds memory on machines with many cores.
const MAX_THREADS: usize = 16;
/// Below this, starting threads costs more than it saves.
const MIN_PARALLEL_EVENTS: u64 = 100_000;
/// The pairs of a site and a call that a thread sums before it hands them on.
const MAX_LOCAL_SITES: usize = 7000;

/// The sums of all inputs so far, by row.
#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) files: Files,
    /// For each site, its sums by call.
    pub(crate) sites: Vec<Mutex<FxHashMap<u32, Totals>>>,
    /// The earliest unfinished calls, with the latest of them on top.
    pub(crate) unfinished: Mutex<BinaryHeap<Unfinished>>,
}

/// The rows that one input's ids stand for.
pub(crate) struct Rows {
    pub(crate) input: usize,
    pub(crate) of_path: Vec<u32>,
    pub(crate) of_stack: Vec<u32>,
    pub(crate) of_call: Vec<(u32, Op)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub(crate) site: u32,
    pub(crate) call: u32,
    pub(crate) file: u32,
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
}

impl Fold<'_> {
    /// Adds the selected events to the tables; returns each process's sums and the lost blocks.
    pub(crate) fn run(&self, progress: &(dyn Fn(u64) + Sync)) -> (Vec<Totals>, LostBlocks) {
        let blocks = self.source.blocks();
        let processes = &self.source.catalog().processes;
        let processes = Mutex::new(vec![Totals::default(); processes.len()]);
        let lost = Mutex::new(LostBlocks::default());
        let next = AtomicUsize::new(0);
        let take_block = || {
            let index = next.fetch_add(1, Relaxed);
            blocks.get(index).map(|block| (index, block))
        };
        let work = || {
            let mut worker = Worker::new(self.tables);
            let mut events = Vec::new();
            while let Some((index, block)) = take_block() {
                if self.selection.keeps_block(block) {
                    match self.source.read_block(index, &mut events) {
                        Ok(()) => {
                            let totals = self.add_block(&events, &mut worker);
                            lock(&processes)[block.process.index()].add(&totals);
                        }
                        Err(gap) => lock(&lost).add(index, block.events, gap),
                    }
                }
                progress(block.events);
            }
            worker.finish();
        };
        if count_events(self.source) < MIN_PARALLEL_EVENTS {
            work();
        } else {
            let threads = rayon::current_num_threads().min(MAX_THREADS);
            (0..threads).into_par_iter().for_each(|_| work());
        }
        (into_inner(processes), into_inner(lost))
    }

    fn add_block(&self, events: &[Event], worker: &mut Worker<'_>) -> Totals {
        let rows = self.rows;
        let mut sum = Totals::default();
        // In a loop of their own, these lookups miss the cache side by side.
        let files = events.iter().map(|event| rows.of_path[event.path.index()]);
        let events = events.iter().zip(files.collect::<Vec<_>>());
        for (event, file) in events.filter(|(it, _)| self.selection.keeps_event(it)) {
            let (call, op) = rows.of_call[event.call.index()];
            let key = Key {
                site: event.stack.map_or(NO_SITE, |id| rows.of_stack[id.index()]),
                call,
                file,
            };
            let totals = Totals::of(event, op);
            sum.add(&totals);
            worker
                .recent
                .add(key, &totals, |key, totals| worker.outbox.add(key, totals));
            if event.duration_ns.is_none() {
                self.note_unfinished(event.process, event.tid, event.start_ns, key);
            }
        }
        sum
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
        if earliest.len() > Summary::MAX_UNFINISHED {
            earliest.pop();
        }
    }
}

/// What one thread has summed and not yet added to the tables.
struct Worker<'a> {
    recent: Cache<Key>,
    outbox: Outbox<'a>,
}

/// What has left the cache. A site that visits many files keeps leaving it, and is summed again
/// here so that threads do not queue for its row.
struct Outbox<'a> {
    tables: &'a Tables,
    files: Batches<'a>,
    by_site_and_call: FxHashMap<(u32, u32), Totals>,
}

impl<'a> Worker<'a> {
    fn new(tables: &'a Tables) -> Self {
        Self {
            recent: Cache::new(),
            outbox: Outbox {
                tables,
                files: Batches::new(&tables.files),
                by_site_and_call: FxHashMap::default(),
            },
        }
    }

    fn finish(mut self) {
        for (key, totals) in self.recent.into_entries() {
            self.outbox.add(key, &totals);
        }
        self.outbox.send_sites();
        self.outbox.files.finish();
    }
}

impl Outbox<'_> {
    #[inline(always)]
    fn add(&mut self, key: Key, totals: &Totals) {
        self.files.add(key, totals);
        let sum = self.by_site_and_call.entry((key.site, key.call));
        sum.or_default().add(totals);
        if self.by_site_and_call.len() == MAX_LOCAL_SITES {
            self.send_sites();
        }
    }

    #[cold]
    fn send_sites(&mut self) {
        for ((site, call), totals) in self.by_site_and_call.drain() {
            let mut by_call = lock(&self.tables.sites[site as usize]);
            by_call.entry(call).or_default().add(&totals);
        }
    }
}

pub(crate) fn count_events(source: &dyn Source) -> u64 {
    let blocks = source.blocks().iter();
    blocks.fold(0, |sum, block| sum.saturating_add(block.events))
}

/// A panic in a worker already ends the fold, so poisoning adds nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
