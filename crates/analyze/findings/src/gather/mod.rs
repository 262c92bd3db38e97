//! Makes activities of an input's events and counters, in memory that follows its sites.

mod counters;
mod cursor;
mod observer;
mod pace;
mod places;
mod ranges;
mod row;
mod sample;
mod tally;
mod thinning;
mod timeline;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wakeline_model::{Call, Catalog, Event, Layer, Op, PathId, ProcessId};
use wakeline_summary::{Amount, FileFacts, Finding, Observed, Selection, into_inner, lock};

use super::activity::{Activity, BLOCK_BYTES, Baseline, Class, Files, Load};
use super::caller::Caller;
use counters::Counted;
use observer::Observer;
use pace::Pace;
use places::Places;
use ranges::Ranges;
use sample::Sample;
use tally::{Key, Tally};
use timeline::{Scale, Timeline};

/// Large requests that moved less than this say little about the speed of storage.
const BASELINE_BYTES: f64 = (1 << 20) as f64;

/// What the observers need to know of a function.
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
        let (name, is_mpiio) = (call.name.as_str(), call.layer == Layer::MpiIo);
        let is_plain = matches!(name, "write" | "writev" | "read" | "readv");
        Self {
            op: call.op,
            layer: call.layer,
            is_collective: is_mpiio && (name.contains("_all") || name.contains("_ordered")),
            uses_position: has_seeks && !is_mpiio && (is_plain || call.layer == Layer::Stdio),
        }
    }
}

/// All that the rules are given of one input.
pub(super) struct Gathered {
    pub(super) activities: Vec<Activity>,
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
    observers: Mutex<Vec<Observer>>,
    tallies: Mutex<(BTreeMap<Key, Tally>, Timeline)>,
    ranges: Ranges,
    paces: Mutex<BTreeMap<u32, Pace<Key>>>,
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
            weights: thinning::weights(blocks),
            counted: Counted::new(source, selection),
            observers: Mutex::default(),
            tallies: Mutex::default(),
            ranges: Ranges::default(),
            paces: Mutex::default(),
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
        let idle = lock(&self.observers).pop();
        let mut observer = idle.unwrap_or_else(|| Observer::new(self.catalog.stacks.len()));
        let order = |event: &Event| (event.tid, event.start_ns);
        let is_wanted =
            |it: &&Event| self.selection.keeps_event(it) && self.counted.leaves_to_events(it.path);
        if events.is_sorted_by_key(order) {
            observer.observe(self, weight, events.iter().filter(is_wanted));
        } else {
            let mut sorted: Vec<_> = events.iter().filter(is_wanted).collect();
            sorted.sort_by_key(|event| order(event));
            observer.observe(self, weight, sorted.into_iter());
        }
        lock(&self.observers).push(observer);
    }

    fn add_tallies(&self, tallies: impl Iterator<Item = (Key, Tally)>, timeline: &Timeline) {
        let (known, all_calls) = &mut *lock(&self.tallies);
        all_calls.merge(timeline);
        for (key, tally) in tallies {
            match known.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(tally),
                Entry::Occupied(entry) => entry.into_mut().merge(&tally),
            }
        }
    }

    fn add_pace(&self, rank: u32, pace: &Pace<Key>) {
        let mut paces = lock(&self.paces);
        paces.entry(rank).or_default().merge(pace, |key| key);
    }

    pub(super) fn finish(self, facts: &dyn Fn(PathId) -> FileFacts) -> Gathered {
        let observers = std::mem::take(&mut *lock(&self.observers));
        for mut observer in observers {
            observer.hand_on(&self);
        }
        let catalog = self.catalog;
        let (tallies, all_calls) = into_inner(self.tallies);
        let repeats = self.ranges.repeats();
        let mut positions = FxHashMap::default();
        let mut activities = Vec::new();
        for (key, tally) in tallies {
            positions.insert(key, activities.len());
            let call = catalog.calls[key.call.index()].clone();
            let loads = tally.cells.map(|cell| cell.load());
            let stack = tally.costliest_stack();
            let mut files = files(&tally.files, facts);
            if tally.is_thinned && files.count.value() > 1 {
                files.count = Amount::Estimate(files.count.value());
            }
            activities.push(Activity {
                is_collective: self.calls[key.call.index()].is_collective,
                stack,
                caller: Caller::of(catalog, stack, tally.processes.map(|it| it.0), call.layer),
                has_several_processes: tally.processes.is_some_and(|(low, high)| low != high),
                beneath: tally.beneath.load(),
                subjects: tally.subjects.count().value() as f64,
                repeats: repeats.get(&key).copied().unwrap_or_default(),
                is_thinned: tally.is_thinned,
                elapsed_share: tally.timeline.elapsed_share(),
                ..plain_activity(call, loads, files)
            });
        }

        // From here on a rank's costliest place is a position in `activities`.
        let mut paces = BTreeMap::<u32, Pace<usize>>::new();
        for (id, process) in (0..).zip(&catalog.processes) {
            if self.selection.keeps_process(ProcessId(id)) {
                paces.extend(process.rank.map(|rank| (rank, Pace::default())));
            }
        }
        for (rank, pace) in into_inner(self.paces) {
            let sum = paces.entry(rank).or_default();
            sum.merge(&pace, |key| positions[&key]);
        }
        let counted = &self.counted;
        let counted_ns = counted.add_to(&mut activities, &mut paces, &self.places, facts);
        if let Some((position, imbalance)) = pace::slowest(&paces) {
            activities[position].imbalance = Some(imbalance);
        }
        set_baselines(catalog, &mut activities);
        Gathered {
            activities,
            elapsed_ns: all_calls.elapsed_ns() + counted_ns,
        }
    }
}

/// The activity of one thread, of which nothing more is known.
fn plain_activity(call: Call, loads: [Load; Class::COUNT], files: Files) -> Activity {
    let mut total: Load = loads.into_iter().sum();
    // Only the time of these belongs to the open.
    total.calls -= loads[Class::TinyTransfer as usize].calls;
    Activity {
        call,
        is_collective: false,
        stack: None,
        caller: Caller::default(),
        has_several_processes: false,
        unclaimed: loads,
        total,
        beneath: Load::default(),
        files,
        subjects: 0.0,
        repeats: Default::default(),
        is_thinned: false,
        block_bytes: BLOCK_BYTES as f64,
        elapsed_share: 1.0,
        baseline: Baseline::default(),
        imbalance: None,
    }
}

fn files(sample: &Sample, facts: &dyn Fn(PathId) -> FileFacts) -> Files {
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

fn set_baselines(catalog: &Catalog, activities: &mut [Activity]) {
    let scopes = |activity: &Activity| {
        let path = &catalog.paths[activity.files.paths.first()?.index()][..];
        let top_folder = path.split(|byte| *byte == b'/').nth(1).unwrap_or(b"");
        Some([path, top_folder].map(|scope| (activity.call.op, scope)))
    };
    let mut large = FxHashMap::<_, Load>::default();
    for activity in activities.iter().filter(|it| it.is_own_transfer()) {
        for scope in scopes(activity).into_iter().flatten() {
            let sum = large.entry(scope).or_default();
            *sum = *sum + activity.load(&[Class::Large]);
        }
    }
    let ns_a_byte = |scope| {
        let load = large.get(&scope).filter(|it| it.bytes >= BASELINE_BYTES)?;
        Some(load.ns / load.bytes)
    };
    for activity in activities {
        if let Some([on_file, nearby]) = scopes(activity).map(|it| it.map(ns_a_byte)) {
            activity.baseline = Baseline { on_file, nearby };
        }
    }
}
