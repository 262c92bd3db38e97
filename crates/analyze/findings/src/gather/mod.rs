//! Makes groups of an input's events and counters, in memory that follows its sites.

mod block_sample;
mod classifier;
mod collectives;
mod counters;
mod cursor;
mod file_sample;
mod history;
mod lateness;
mod lines;
mod objects;
mod places;
mod ranges;
mod row;
mod sums;
mod throughput;
mod timeline;
mod traffic;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Call, Catalog, Event, Layer, Op, PathId, ProcessId, Properties, Source, StackId,
};
use wakeline_summary::{
    Amount, CountedTime, FileFacts, Finding, Observed, RunTime, Selection, into_inner, lock,
};

use super::caller::Caller;
use super::group::{Baseline, CallGroup, Class, Files};
use super::library_use::{LibraryUse, MpiUse};
use super::load::{BLOCK_BYTES, Load};
use classifier::Classifier;
use collectives::{Collectives, Matched};
use counters::Counted;
use file_sample::FileSample;
use history::{History, HistoryBuilder};
use lines::Lines;
use objects::Objects;
use places::Places;
use ranges::Ranges;
use sums::{GroupSums, Key, SLOW_NS_A_BYTE};
use throughput::RankThroughput;
use timeline::{Scale, Timeline};
use traffic::TrafficPass;

/// Large requests that moved less than this say little about the speed of storage.
const BASELINE_BYTES: f64 = (1 << 20) as f64;
/// The kernel holds back a quick writer for up to 200 ms at a time, which is no stall.
const WRITE_STALL_NS: f64 = 250e6;
/// With more events than this in blocks that a filter skips, findings do without them.
const MAX_SKIPPED_EVENTS: u64 = 20_000_000;

/// What the classifiers need to know of a function.
#[derive(Clone, Copy)]
struct Function {
    op: Op,
    layer: Layer,
    is_collective: bool,
    is_asynchronous: bool,
    /// It fills a stream's buffer, and what the program takes from that is counted.
    counts_use: bool,
    /// It transfers at the descriptor's position, and seeks would be events.
    uses_position: bool,
}

impl Function {
    fn of(call: &Call, has_seeks: bool) -> Self {
        Self {
            op: call.op,
            layer: call.layer,
            is_collective: call.has(Properties::COLLECTIVE)
                && matches!(call.op, Op::Read | Op::Write),
            is_asynchronous: call.has(Properties::ASYNCHRONOUS),
            counts_use: call.layer == Layer::Stdio && !call.has(Properties::UNCOUNTED_ON_STREAM),
            uses_position: has_seeks
                && !call.layer.is_library()
                && call.has(Properties::USES_POSITION),
        }
    }
}

/// All that the rules are given of one input.
pub(super) struct Gathered {
    pub(super) groups: Vec<CallGroup>,
    /// For how long the run can have been in I/O, with overlapping calls counted once.
    pub(super) elapsed_ns: f64,
}

/// Collects from all the threads that read one input.
pub(crate) struct Gatherer<'a> {
    pub(super) input: usize,
    pub(super) catalog: &'a Catalog,
    pub(super) selection: &'a Selection<'a>,
    source: &'a dyn Source,
    pub(super) time: Option<&'a RunTime>,
    history: HistoryBuilder,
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
    /// `None` if the input has no such calls.
    objects: Option<Objects>,
    collectives: Option<Collectives>,
    traffic: Option<TrafficPass<'a>>,
    throughputs: Mutex<BTreeMap<u32, RankThroughput<Key>>>,
}

impl<'a> Gatherer<'a> {
    pub(crate) fn new(observed: Observed<'a>) -> Self {
        let Observed {
            input,
            source,
            selection,
            site_rows,
            time,
            ..
        } = observed;
        let (catalog, blocks) = (source.catalog(), source.blocks());
        let has_counters = !source.counters().is_empty();
        let first_ns = blocks.iter().map(|block| block.first_start_ns).min();
        let last_ns = blocks.iter().map(|block| block.last_start_ns).max();
        let has = |is: fn(&Call) -> bool| !has_counters && catalog.calls.iter().any(is);
        let function = |call| Function::of(call, !has_counters);
        Self {
            input,
            catalog,
            selection,
            source,
            time,
            history: HistoryBuilder::new(catalog.paths.len()),
            calls: catalog.calls.iter().map(function).collect(),
            places: Places::new(catalog, site_rows, has_counters || !catalog.run.stacks),
            scale: Scale::new(first_ns.unwrap_or(0), last_ns.unwrap_or(0)),
            weights: block_sample::weights(blocks),
            counted: Counted::new(source, selection),
            classifiers: Mutex::default(),
            groups: Mutex::default(),
            ranges: Ranges::default(),
            objects: has(|it| it.layer.has_objects()).then(|| Objects::new(catalog)),
            collectives: has(|it| it.has(Properties::COLLECTIVE)).then(Collectives::default),
            traffic: (!has_counters)
                .then(|| {
                    let calls = catalog.calls.iter().map(function);
                    TrafficPass::new(
                        catalog,
                        calls
                            .map(|it| {
                                it.is_collective && !it.is_asynchronous && it.layer == Layer::MpiIo
                            })
                            .collect(),
                    )
                })
                .flatten(),
            throughputs: Mutex::default(),
        }
    }

    /// Takes a block that still has the calls of every library.
    pub(crate) fn observe_recorded(&self, events: &[Event]) {
        if let Some(objects) = &self.objects {
            objects.observe(self, events);
        }
        if let Some(collectives) = &self.collectives {
            collectives.observe(self, events);
        }
    }

    /// How much of a call the run waited for, at which line, and until when those hold.
    fn weigh(&self, event: &Event, ns: u64, is_asynchronous: bool) -> (f64, Option<StackId>, u64) {
        match self.time {
            _ if is_asynchronous => (0.0, None, 0),
            Some(time) => {
                let (weights, ns) = (time.weights(event.process, event.tid), ns.max(1));
                let waited = weights.waited(event.start_ns, ns);
                let until_ns = weights.next_change_ns(event.start_ns);
                (waited.ns / ns as f64, waited.waiting_at, until_ns)
            }
            None => (1.0, None, u64::MAX),
        }
    }

    /// Takes the events of one block.
    pub(crate) fn observe(&self, block: usize, events: &[Event]) {
        let kept = || events.iter().filter(|it| self.selection.keeps_event(it));
        self.counted.observe(&self.places, kept());
        self.traffic.iter().for_each(|it| it.observe(kept()));
        let are_transfers = self.add_history(events, |event| self.selection.keeps_event(event));
        let weight = if are_transfers {
            u64::from(self.weights[block])
        } else {
            1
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

    /// Gives whether the events are all reads and writes.
    fn add_history(&self, events: &[Event], is_kept: impl Fn(&Event) -> bool) -> bool {
        let (mut are_transfers, mut are_kept) = (true, true);
        let kernel_op = |event: &Event| {
            Some(self.calls[event.call.index()])
                .filter(|it| !it.layer.is_library())
                .map(|it| it.op)
        };
        for event in events {
            let op = self.calls[event.call.index()].op;
            if matches!(op, Op::Read | Op::Write) {
                are_kept &= is_kept(event);
                continue;
            }
            are_transfers = false;
            if event.errno == 0
                && matches!(
                    kernel_op(event),
                    Some(Op::Open | Op::Rename | Op::Link | Op::Unlink)
                )
            {
                self.history.add_naming(event, op);
            }
        }
        if !are_kept {
            let others = events
                .iter()
                .filter(|it| !is_kept(it))
                .filter_map(|it| Some((it, kernel_op(it)?)));
            self.history
                .add_filtered_out(others.filter(|it| matches!(it.1, Op::Read | Op::Write)));
        }
        are_transfers
    }

    /// Reads the blocks that the summary had no need of.
    fn add_skipped_history(&self) {
        let blocks = self.source.blocks().iter().enumerate();
        let skipped = blocks.filter(|(_, block)| !self.selection.keeps_block(block));
        let (mut events, count) = (
            Vec::new(),
            skipped
                .clone()
                .map(|it| it.1.events)
                .fold(0, u64::saturating_add),
        );
        for (index, _) in skipped.filter(|_| count <= MAX_SKIPPED_EVENTS) {
            if self.source.read_block(index, &mut events).is_ok() {
                self.add_history(&events, |_| false);
            }
        }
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
        if !lock(&self.groups).0.is_empty() {
            self.add_skipped_history();
        }
        let (catalog, history) = (self.catalog, &self.history.finish(facts));
        let (by_key, all_calls) = into_inner(self.groups);
        let [repeats, rewrites] = self.ranges.repeats(history);
        let matched = self
            .collectives
            .map(|it| it.finish(catalog))
            .unwrap_or_default();
        let mut positions = FxHashMap::default();
        let mut groups = Vec::new();
        for (key, sums) in by_key {
            positions.insert(key, groups.len());
            let call = catalog.calls[key.call.index()].clone();
            let (position, process) = (sums.costliest_stack(), sums.processes.map(|it| it.0));
            let mut files = files(&sums.files, history, call.op);
            let mut loads = sums.loads(stall_ns(&call, &files));
            if self.time.is_none() {
                let share = sums.timeline.elapsed_share();
                loads.iter_mut().for_each(|load| load.waited_ns *= share);
            }
            if let Some(line) = matched.lines.get(&key) {
                loads = loads.map(|it| it.sped_up(line.waiting_share()));
            }
            if sums.is_sampled && files.count.value() > 1 {
                files.count = Amount::Estimate(files.count.value());
            }
            groups.push(CallGroup {
                is_collective: self.calls[key.call.index()].is_collective,
                place: Some(key.place),
                library: mpi_use(&matched, key, &files, loads.iter().map(|it| it.bytes).sum()),
                position,
                process,
                caller: Caller::of(catalog, position, process, call.layer),
                has_several_processes: sums.processes.is_some_and(|(low, high)| low != high),
                beneath: sums.beneath.load(),
                distinct: sums.distinct.count().value() as f64,
                repeats: repeats.get(&key).copied().unwrap_or_default(),
                is_sampled: sums.is_sampled,
                rewrites: rewrites.get(&key).copied().unwrap_or_default(),
                used_bytes: sums.used_bytes as f64,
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
        let mut flows = self.traffic.map(TrafficPass::finish).unwrap_or_default();
        (self.counted).add_to(
            &mut groups,
            &mut throughputs,
            &mut flows,
            (&self.places, history),
        );
        if let Some((position, imbalance)) = throughput::slowest(&throughputs) {
            groups[position].imbalance = Some(imbalance);
        }
        flows.add_to(catalog, history, &mut groups);
        let counted = CountedTime::of(self.source, self.selection);
        let own = groups.iter_mut().filter(|it| it.is_own_transfer());
        if let Some(costliest) = own.max_by(|a, b| a.total.ns.total_cmp(&b.total.ns)) {
            costliest.turns = counted.and_then(|it| it.turns);
        }
        set_baselines(catalog, &mut groups, history);
        count_uses(&mut groups);
        let mut on_objects =
            (self.objects.map(|it| it.finish(catalog, history))).unwrap_or_default();
        for group in &mut on_objects {
            let load = &mut group.unclaimed[Class::Library as usize];
            let waits = matched
                .waits
                .iter()
                .filter(|it| Some(it.0.place) == group.place);
            let waiting_ns: f64 = waits.map(|it| it.1.waiting_ns).sum::<f64>() * matched.scale();
            *load = load.sped_up((waiting_ns / load.ns.max(1.0)).min(1.0));
        }
        let elapsed_ns = match self.time {
            Some(time) => {
                let lines = Lines::new(catalog, time, &self.places, self.selection, &groups);
                lines.add_to_callers(&mut on_objects);
                lines.add_to(&mut groups, history);
                time.split.total_ns() as f64
            }
            None => (all_calls.elapsed_ns())
                .max(counted.map_or(0.0, |it| it.ns as f64 + it.library_ns.unwrap_or(0) as f64)),
        };
        groups.extend(on_objects);
        groups.extend(lateness::group(
            self.source,
            &self.places,
            history,
            &matched,
        ));
        Gathered { groups, elapsed_ns }
    }
}

/// What is known of the costliest file of a group that moved so many bytes.
fn mpi_use(matched: &Matched, key: Key, files: &Files, bytes: f64) -> LibraryUse {
    let file = files.paths.first().and_then(|it| matched.files.get(it));
    let pieces = (matched.lines.get(&key)).map_or(0.0, |it| it.pieces_a_byte() * bytes);
    file.map_or(LibraryUse::None, |it| {
        LibraryUse::Mpi(MpiUse { pieces, ..*it })
    })
}

/// The least time of a call that stalled; `None` if the function may take any time.
fn stall_ns(call: &Call, files: &Files) -> Option<f64> {
    match call.op {
        _ if call.has(Properties::ASYNCHRONOUS) => None,
        Op::Read | Op::Open | Op::Stat | Op::Mkdir if !call.layer.is_library() => Some(0.0),
        Op::Read => Some(0.0).filter(|_| !call.has(Properties::COLLECTIVE)),
        Op::Write => Some(WRITE_STALL_NS).filter(|_| !call.has(Properties::COLLECTIVE)),
        Op::Sync if call.has(Properties::SYNCS_FILE | Properties::SYNCS_DATA) => {
            Some(WRITE_STALL_NS + files.bytes_written * SLOW_NS_A_BYTE as f64)
        }
        _ => None,
    }
}

/// Tells each group how often its files were opened, synced and removed, from whatever line.
fn count_uses(groups: &mut [CallGroup]) {
    let mut uses = FxHashMap::<(PathId, Op), f64>::default();
    for group in groups
        .iter()
        .filter(|it| matches!(it.call.op, Op::Open | Op::Sync | Op::Unlink))
    {
        let calls = group.total.calls - group.load(&[Class::Missing]).calls;
        for &(path, share) in &group.files.shares {
            *uses.entry((path, group.call.op)).or_default() += calls * share;
        }
    }
    for files in groups.iter_mut().map(|it| &mut it.files) {
        let count = |op| {
            files
                .shares
                .iter()
                .filter_map(|it| uses.get(&(it.0, op)))
                .sum()
        };
        [files.opens, files.syncs, files.removals] = [Op::Open, Op::Sync, Op::Unlink].map(count);
    }
}

/// The group of one thread, of which nothing more is known.
fn plain_group(call: Call, loads: [Load; Class::COUNT], files: Files) -> CallGroup {
    let mut total = loads
        .into_iter()
        .sum::<Load>()
        .without(loads[Class::Held as usize]);
    // Only the time of these belongs to the open.
    total.calls -= loads[Class::TinyTransfer as usize].calls;
    CallGroup {
        call,
        is_collective: false,
        place: None,
        library: LibraryUse::None,
        position: Default::default(),
        process: None,
        channel: None,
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
        rewrites: Default::default(),
        used_bytes: 0.0,
        around: Default::default(),
        asleep: Default::default(),
        baseline: Baseline::default(),
        imbalance: None,
        turns: None,
        traffic: Vec::new(),
        is_hdf5_metadata: false,
    }
}

/// The files of a group whose calls do `op`.
fn files(sample: &FileSample, history: &History<'_>, op: Op) -> Files {
    let (count, times) = (sample.count(), sample.paths());
    let total_ns: f64 = times.iter().map(|it| it.1 as f64).sum();
    let parts = || {
        times
            .iter()
            .map(|&(path, ns)| (path, ns as f64 / total_ns.max(1.0)))
    };
    let share = |has: &dyn Fn(PathId) -> bool| parts().filter(|it| has(it.0)).map(|it| it.1).sum();
    let facts = Vec::from_iter(times.iter().map(|it| history.facts(it.0)));
    let scale = count.value() as f64 / times.len().max(1) as f64;
    let mut shares = BTreeMap::<PathId, f64>::new();
    for (path, share) in parts() {
        *shares
            .entry(history.last_name(path, 0).unwrap_or(path))
            .or_default() += share;
    }
    let direct = if op == Op::Write {
        history::DIRECT_WRITES
    } else {
        history::DIRECT_READS
    };
    Files {
        count,
        paths: times
            .iter()
            .take(Finding::MAX_PATHS)
            .map(|it| it.0)
            .collect(),
        bytes_read: facts.iter().map(|it| it.bytes_read as f64).sum::<f64>() * scale,
        bytes_written: facts.iter().map(|it| it.bytes_written as f64).sum::<f64>() * scale,
        are_shared: facts.iter().filter(|it| it.ranks > 1).count() * 2 > facts.len(),
        shares: Vec::from_iter(shares),
        scratch: share(&|path| history.is_scratch(path)),
        synchronous: share(&|path| {
            op == Op::Write && history.has(path, history::SYNCHRONOUS_WRITES)
        }),
        direct: share(&|path| history.has(path, direct)),
        opens: 0.0,
        syncs: 0.0,
        removals: 0.0,
    }
}

fn set_baselines(catalog: &Catalog, groups: &mut [CallGroup], history: &History<'_>) {
    let scopes = |path: PathId, op: Op| {
        let path = &catalog.paths[path.index()][..];
        let top_folder = path.split(|byte| *byte == b'/').nth(1).unwrap_or(b"");
        [path, top_folder].map(|scope| (op, scope))
    };
    let kept = groups.iter().filter(|it| it.is_own_transfer());
    let kept = kept.filter_map(|it| {
        Some((
            *it.files.paths.first()?,
            it.call.op,
            it.load(&[Class::Large]),
        ))
    });
    let mut large = FxHashMap::<_, Load>::default();
    for (path, op, load) in kept.chain(history.large_filtered_out()) {
        for scope in scopes(path, op) {
            let sum = large.entry(scope).or_default();
            *sum = *sum + load;
        }
    }
    let ns_a_byte = |scope| {
        let load = large.get(&scope).filter(|it| it.bytes >= BASELINE_BYTES)?;
        Some(load.ns / load.bytes)
    };
    for group in groups {
        if let Some(&path) = group.files.paths.first() {
            let [on_file, nearby] = scopes(path, group.call.op).map(ns_a_byte);
            group.baseline = Baseline { on_file, nearby };
        }
    }
}
