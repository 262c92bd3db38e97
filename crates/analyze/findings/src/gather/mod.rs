//! Makes groups of an input's events and counters, in memory that follows its sites.

mod block_sample;
mod classifier;
mod counters;
mod cursor;
mod file_sample;
mod places;
mod ranges;
mod row;
mod sums;
mod throughput;
mod timeline;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wakeline_model::{Call, Catalog, Event, Layer, Op, PathId, ProcessId, Properties};
use wakeline_summary::{Amount, FileFacts, Finding, Observed, Selection, into_inner, lock};

use super::caller::Caller;
use super::group::{BLOCK_BYTES, Baseline, CallGroup, Class, Files, Load};
use classifier::Classifier;
use counters::Counted;
use file_sample::FileSample;
use places::Places;
use ranges::Ranges;
use sums::{GroupSums, Key};
use throughput::RankThroughput;
use timeline::{Scale, Timeline};

/// Large requests that moved less than this say little about the speed of storage.
const BASELINE_BYTES: f64 = (1 << 20) as f64;

/// What the classifiers need to know of a function.
#[derive(Clone, Copy)]
struct Function {
    op: Op,
    layer: Layer,
    is_collective: bool,
    /// It transfers at the descriptor's position, and seeks would be events.
    uses_position: bool,
}

impl Function {
    fn of(call: &Call, has_seeks: bool) -> Self {
        Self {
            op: call.op,
            layer: call.layer,
            is_collective: call.has(Properties::COLLECTIVE),
            uses_position: has_seeks
                && !call.layer.is_library()
                && call.has(Properties::USES_POSITION),
        }
    }
}

/// All that the rules are given of one input.
pub(super) struct Gathered {
    pub(super) groups: Vec<CallGroup>,
    /// For how long the run was in I/O calls, with overlapping calls counted once.
    pub(super) elapsed_ns: f64,
}

/// Collects from all the threads that read one input.
pub(crate) struct Gatherer<'a> {
    pub(super) input: usize,
    pub(super) catalog: &'a Catalog,
    pub(super) selection: &'a Selection<'a>,
    calls: Vec<Function>,
    places: Places<'a>,
    scale: Scale,
    /// By block.
    weights: Vec<u8>,
    counted: Counted<'a>,
    /// Those that no thread is using. There are as many as threads ever read at once.
    classifiers: Mutex<Vec<Classifier>>,
    groups: Mutex<(BTreeMap<Key, GroupSums>, Timeline)>,
    ranges: Ranges,
    throughputs: Mutex<BTreeMap<u32, RankThroughput<Key>>>,
}

impl<'a> Gatherer<'a> {
    pub(crate) fn new(observed: Observed<'a>) -> Self {
        let Observed {
            input,
            source,
            selection,
            site_rows,
            ..
        } = observed;
        let (catalog, blocks) = (source.catalog(), source.blocks());
        let has_counters = !source.counters().is_empty();
        let first_ns = blocks.iter().map(|block| block.first_start_ns).min();
        let last_ns = blocks.iter().map(|block| block.last_start_ns).max();
        let function = |call| Function::of(call, !has_counters);
        Self {
            input,
            catalog,
            selection,
            calls: catalog.calls.iter().map(function).collect(),
            places: Places::new(catalog, site_rows, has_counters || !catalog.run.stacks),
            scale: Scale::new(first_ns.unwrap_or(0), last_ns.unwrap_or(0)),
            weights: block_sample::weights(blocks),
            counted: Counted::new(source, selection),
            classifiers: Mutex::default(),
            groups: Mutex::default(),
            ranges: Ranges::default(),
            throughputs: Mutex::default(),
        }
    }

    /// Takes the events of one block.
    pub(crate) fn observe(&self, block: usize, events: &[Event]) {
        let is_transfer =
            |it: &Event| matches!(self.calls[it.call.index()].op, Op::Read | Op::Write);
        let weight = match self.weights[block] {
            weight if weight != 1 && events.iter().all(is_transfer) => u64::from(weight),
            _ => 1,
        };
        if weight == 0 {
            return;
        }
        let idle = lock(&self.classifiers).pop();
        let mut classifier = idle.unwrap_or_else(|| Classifier::new(self.catalog.stacks.len()));
        let order = |event: &Event| (event.tid, event.start_ns);
        let is_wanted =
            |it: &&Event| self.selection.keeps_event(it) && self.counted.leaves_to_events(it.path);
        if events.is_sorted_by_key(order) {
            classifier.observe(self, weight, events.iter().filter(is_wanted));
        } else {
            let mut sorted: Vec<_> = events.iter().filter(is_wanted).collect();
            sorted.sort_by_key(|event| order(event));
            classifier.observe(self, weight, sorted.into_iter());
        }
        lock(&self.classifiers).push(classifier);
    }

    fn add_groups(&self, groups: impl Iterator<Item = (Key, GroupSums)>, timeline: &Timeline) {
        let (known, all_calls) = &mut *lock(&self.groups);
        all_calls.merge(timeline);
        for (key, sums) in groups {
            match known.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(sums),
                Entry::Occupied(entry) => entry.into_mut().merge(&sums),
            }
        }
    }

    fn add_throughput(&self, rank: u32, throughput: &RankThroughput<Key>) {
        let mut throughputs = lock(&self.throughputs);
        throughputs
            .entry(rank)
            .or_default()
            .merge(throughput, |key| key);
    }

    pub(super) fn finish(self, facts: &dyn Fn(PathId) -> FileFacts) -> Gathered {
        let classifiers = std::mem::take(&mut *lock(&self.classifiers));
        for mut classifier in classifiers {
            classifier.flush(&self);
        }
        let catalog = self.catalog;
        let (by_key, all_calls) = into_inner(self.groups);
        let repeats = self.ranges.repeats();
        let mut positions = FxHashMap::default();
        let mut groups = Vec::new();
        for (key, sums) in by_key {
            positions.insert(key, groups.len());
            let call = catalog.calls[key.call.index()].clone();
            let loads = sums.classes.map(|class| class.load());
            let stack = sums.costliest_stack();
            let mut files = files(&sums.files, facts);
            if sums.is_sampled && files.count.value() > 1 {
                files.count = Amount::Estimate(files.count.value());
            }
            groups.push(CallGroup {
                is_collective: self.calls[key.call.index()].is_collective,
                stack,
                caller: Caller::of(catalog, stack, sums.processes.map(|it| it.0), call.layer),
                has_several_processes: sums.processes.is_some_and(|(low, high)| low != high),
                beneath: sums.beneath.load(),
                distinct: sums.distinct.count().value() as f64,
                repeats: repeats.get(&key).copied().unwrap_or_default(),
                is_sampled: sums.is_sampled,
                elapsed_share: sums.timeline.elapsed_share(),
                ..plain_group(call, loads, files)
            });
        }

        // From here on a rank's costliest place is a position in `groups`.
        let mut throughputs = BTreeMap::<u32, RankThroughput<usize>>::new();
        for (id, process) in (0..).zip(&catalog.processes) {
            if self.selection.keeps_process(ProcessId(id)) {
                throughputs.extend(process.rank.map(|rank| (rank, RankThroughput::default())));
            }
        }
        for (rank, throughput) in into_inner(self.throughputs) {
            let sum = throughputs.entry(rank).or_default();
            sum.merge(&throughput, |key| positions[&key]);
        }
        let counted = &self.counted;
        let counted_ns = counted.add_to(&mut groups, &mut throughputs, &self.places, facts);
        if let Some((position, imbalance)) = throughput::slowest(&throughputs) {
            groups[position].imbalance = Some(imbalance);
        }
        set_baselines(catalog, &mut groups);
        Gathered {
            groups,
            elapsed_ns: all_calls.elapsed_ns() + counted_ns,
        }
    }
}

/// The group of one thread, of which nothing more is known.
fn plain_group(call: Call, loads: [Load; Class::COUNT], files: Files) -> CallGroup {
    let mut total: Load = loads.into_iter().sum();
    // Only the time of these belongs to the open.
    total.calls -= loads[Class::TinyTransfer as usize].calls;
    CallGroup {
        call,
        is_collective: false,
        stack: None,
        caller: Caller::default(),
        has_several_processes: false,
        unclaimed: loads,
        total,
        beneath: Load::default(),
        files,
        distinct: 0.0,
        repeats: Default::default(),
        is_sampled: false,
        block_bytes: BLOCK_BYTES as f64,
        elapsed_share: 1.0,
        baseline: Baseline::default(),
        imbalance: None,
    }
}

fn files(sample: &FileSample, facts: &dyn Fn(PathId) -> FileFacts) -> Files {
    let (count, mut paths) = (sample.count(), sample.paths());
    let (mut read, mut written, mut shared) = (0.0, 0.0, 0);
    for facts in paths.iter().copied().map(facts) {
        read += facts.bytes_read as f64;
        written += facts.bytes_written as f64;
        shared += usize::from(facts.ranks > 1);
    }
    let sampled = paths.len();
    let scale = count.value() as f64 / sampled.max(1) as f64;
    paths.truncate(Finding::MAX_PATHS);
    paths.shrink_to_fit();
    Files {
        count,
        paths,
        bytes_read: read * scale,
        bytes_written: written * scale,
        are_shared: shared * 2 > sampled,
    }
}

fn set_baselines(catalog: &Catalog, groups: &mut [CallGroup]) {
    let scopes = |group: &CallGroup| {
        let path = &catalog.paths[group.files.paths.first()?.index()][..];
        let top_folder = path.split(|byte| *byte == b'/').nth(1).unwrap_or(b"");
        Some([path, top_folder].map(|scope| (group.call.op, scope)))
    };
    let mut large = FxHashMap::<_, Load>::default();
    for group in groups.iter().filter(|it| it.is_own_transfer()) {
        for scope in scopes(group).into_iter().flatten() {
            let sum = large.entry(scope).or_default();
            *sum = *sum + group.load(&[Class::Large]);
        }
    }
    let ns_a_byte = |scope| {
        let load = large.get(&scope).filter(|it| it.bytes >= BASELINE_BYTES)?;
        Some(load.ns / load.bytes)
    };
    for group in groups {
        if let Some([on_file, nearby]) = scopes(group).map(|it| it.map(ns_a_byte)) {
            group.baseline = Baseline { on_file, nearby };
        }
    }
}
