//! Makes groups of inputs that count calls, as Darshan's logs do.
//!
//! A file's reads and writes are judged by its events if those are complete, and otherwise by its
//! counters; never by both. Counters give one time for many kinds of call, which is shared out.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Call, CallSums, Catalog, FileCounters, Layer, Op, PathId, ProcessId, Source, Transfers,
};
use wakeline_summary::Selection;

use super::file_sample::FileSample;
use super::history::History;
use super::places::Places;
use super::throughput::RankThroughput;
use super::{files, plain_group};
use crate::caller::Caller;
use crate::group::{
    BLOCK_BYTES, CallGroup, Class, Imbalance, LARGE_BYTES, Load, Repeats, TINY_FILE_BYTES,
};
use crate::position::Position;

/// The weights by which the time of other calls is shared out. An open includes its close.
const OPEN_WEIGHT: f64 = 2.0;
const LOOKUP_WEIGHT: f64 = 1.0;
const SEEK_WEIGHT: f64 = 0.1;

/// The size assumed for a call of each of [`Transfers::SIZE_LIMITS`], before sizes are scaled to
/// add up to the bytes moved.
const USUAL_SIZES: [f64; 10] = [50.0, 500.0, 4e3, 4e4, 5e5, 2e6, 7e6, 4e7, 4e8, 2e9];

pub(super) struct Counted<'a> {
    catalog: &'a Catalog,
    records: Vec<&'a FileCounters>,
    /// By path: whether counters stand for its transfers. Empty if there are none.
    is_counted: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    family: u32,
    layer: Layer,
    op: Op,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Plain,
    Collective,
    Flush,
}

/// The calls of one kind in one record.
struct Part {
    op: Op,
    kind: Kind,
    loads: [Load; Class::COUNT],
}

#[derive(Default)]
struct Sum {
    loads: [Load; Class::COUNT],
    beneath: Load,
    files: FileSample,
    distinct: f64,
    repeated_bytes: f64,
    block_bytes: Option<u64>,
    is_shared: bool,
    clock: Clock,
    imbalance: Option<Imbalance>,
}

/// Elapsed time, on the assumption that ranks work side by side.
#[derive(Default)]
struct Clock {
    shared_ns: f64,
    by_process: FxHashMap<ProcessId, f64>,
}

impl Clock {
    fn add(&mut self, record: &FileCounters, ranks: f64, ns: f64) {
        match (record.process, record.balance) {
            (Some(process), _) => *self.by_process.entry(process).or_default() += ns,
            (None, Some(balance)) => {
                let slowest = balance.slowest.duration_ns as f64 / record.duration_ns() as f64;
                self.shared_ns += ns * slowest.max(1.0 / ranks).min(1.0);
            }
            (None, None) => self.shared_ns += ns / ranks,
        }
    }

    fn elapsed_ns(&self) -> f64 {
        self.shared_ns + self.by_process.values().copied().fold(0.0, f64::max)
    }
}

impl<'a> Counted<'a> {
    pub(super) fn new(source: &'a dyn Source, selection: &Selection<'_>) -> Self {
        let catalog = source.catalog();
        let records = source.counters().iter();
        let records: Vec<_> = records
            .filter(|it| selection.keeps_counters(it) == Some(true))
            .collect();
        let mut is_counted = Vec::new();
        if !records.is_empty() {
            is_counted.resize(catalog.paths.len(), false);
        }
        for record in &records {
            let untraced = record.reads.untraced().calls > 0 || record.writes.untraced().calls > 0;
            // Only counters tell whether MPI-IO calls were collective.
            is_counted[record.path.index()] |= untraced || record.layer.is_library();
        }
        Self {
            catalog,
            records,
            is_counted,
        }
    }

    #[inline]
    pub(super) fn leaves_to_events(&self, path: PathId) -> bool {
        self.is_counted.get(path.index()) != Some(&true)
    }

    /// Adds the records' groups and the ranks' throughputs, and gives their elapsed time.
    pub(super) fn add_to(
        &self,
        groups: &mut Vec<CallGroup>,
        throughputs: &mut BTreeMap<u32, RankThroughput<usize>>,
        places: &Places<'_>,
        history: &History<'_>,
    ) -> f64 {
        let job_ranks = f64::from(self.catalog.run.ranks.unwrap_or(1).max(1));
        let beneath = self.records.iter().filter(|it| it.beneath_mpiio);
        let beneath: FxHashMap<_, _> = beneath.map(|it| ((it.path, it.process), *it)).collect();
        let overwritten = self.overwritten(job_ranks);
        let mut sums = BTreeMap::<Key, (usize, Sum)>::new();
        let mut clock = Clock::default();

        for &record in self.records.iter().filter(|it| !it.beneath_mpiio) {
            let ranks = if record.process.is_some() {
                1.0
            } else {
                job_ranks
            };
            let is_mpiio = record.layer.is_library();
            let beneath = beneath.get(&(record.path, record.process));
            let beneath = beneath.copied().filter(|_| is_mpiio);
            // Offsets are known at the kernel's level only.
            let kernel = beneath.unwrap_or(record);
            let mut parts = metadata_parts(record);
            if !self.leaves_to_events(record.path) {
                parts.extend(transfer_parts(record, kernel, ranks));
            } else if record.layer == Layer::Posix {
                parts.push(syncs_beside_events(record));
            }
            for Part { op, kind, loads } in parts {
                let load: Load = loads.into_iter().sum();
                if load.calls == 0.0 {
                    continue;
                }
                let key = Key {
                    family: places.family(record.path),
                    layer: record.layer,
                    op,
                    kind,
                };
                let next = groups.len() + sums.len();
                let (position, sum) = sums.entry(key).or_insert_with(|| (next, Sum::default()));
                sum.loads = std::array::from_fn(|class| sum.loads[class] + loads[class]);
                sum.files.add(record.path, load.ns as u64);
                sum.distinct += ranks;
                sum.is_shared |= ranks > 1.0;
                sum.block_bytes = sum.block_bytes.max(kernel.alignment_bytes);
                sum.clock.add(record, ranks, load.ns);
                clock.add(record, ranks, load.ns);
                let (transfers, repeated) = match op {
                    Op::Read => (&kernel.reads, reread_share(&kernel.reads, ranks)),
                    Op::Write => (
                        &kernel.writes,
                        *overwritten.get(&record.path).unwrap_or(&0.0),
                    ),
                    _ => continue,
                };
                sum.repeated_bytes += load.bytes * repeated;
                if beneath.is_some() {
                    sum.beneath = sum.beneath + self::load(transfers.all);
                }
                if kind == Kind::Collective {
                    continue;
                }
                let process = record.process.map(|id| &self.catalog.processes[id.index()]);
                if let Some(rank) = process.and_then(|it| it.rank) {
                    let throughput = throughputs.entry(rank).or_default();
                    throughput.add_calls(load.calls as u64, load.bytes as u64, load.ns as u64);
                    throughput.add_place(load.ns as u64, *position, record.path);
                } else if load.ns * 2.0 > record.duration_ns() as f64 {
                    let both = sum.imbalance.into_iter().chain(imbalance(record, ranks));
                    sum.imbalance = both.max_by(|a, b| a.slowest.ns.total_cmp(&b.slowest.ns));
                }
            }
        }

        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_by_key(|(_, (position, _))| *position);
        let caller = Caller::of(self.catalog, Position::default(), None, Layer::Posix);
        let group = |(key, (_, sum))| group(key, sum, caller.clone(), history);
        groups.extend(sums.into_iter().map(group));
        clock.elapsed_ns()
    }

    /// By file: the share of its writes that it has no room for, beyond what ranks rewrote of
    /// their own.
    fn overwritten(&self, job_ranks: f64) -> FxHashMap<PathId, f64> {
        let mut files = FxHashMap::<PathId, (f64, f64, f64)>::default();
        for record in self.records.iter().filter(|it| it.layer == Layer::Posix) {
            let Some(extent) = record.writes.extent.map(|it| it as f64) else {
                continue;
            };
            let bytes = record.writes.all.bytes as f64;
            let (written, distinct, size) = files.entry(record.path).or_default();
            *written += bytes;
            *size = size.max(extent);
            // A sum over ranks shows overlap only if they all opened the file once, and no more
            // than one pass of each explains it.
            let is_one_pass = record.opens as f64 <= job_ranks && bytes <= extent * job_ranks;
            *distinct += match record.process {
                None if is_one_pass => bytes,
                _ => bytes.min(extent),
            };
        }
        let share = |(written, distinct, size): (f64, f64, f64)| {
            (distinct - size).max(0.0) / written.max(1.0)
        };
        (files.into_iter().map(|(path, sums)| (path, share(sums)))).collect()
    }
}

fn group(key: Key, sum: Sum, caller: Caller, history: &History<'_>) -> CallGroup {
    let op = key.op.name();
    let name = match (key.layer, key.kind) {
        (_, Kind::Flush) => "fflush".to_owned(),
        (Layer::MpiIo, Kind::Collective) if key.op != Op::Open => format!("MPI_File_{op}_all"),
        (Layer::MpiIo, _) => format!("MPI_File_{op}"),
        (Layer::Stdio, _) => format!("f{op}"),
        _ => op.to_owned(),
    };
    let call = Call::new(name, key.layer, key.op);
    let mut files = files(&sum.files, history, key.op);
    files.are_shared |= sum.is_shared;
    let share = sum.clock.elapsed_ns() / sum.loads.into_iter().sum::<Load>().ns.max(1.0);
    let plain = plain_group(
        call,
        sum.loads.map(|it| Load {
            waited_ns: it.ns * share,
            ..it
        }),
        files,
    );
    let repeated = sum.repeated_bytes / plain.total.bytes.max(1.0);
    CallGroup {
        is_collective: key.kind == Kind::Collective,
        caller,
        has_several_processes: sum.is_shared || sum.clock.by_process.len() > 1,
        beneath: sum.beneath,
        distinct: sum.distinct,
        repeats: Repeats {
            of_bytes: repeated,
            of_time: repeated,
            ..Repeats::default()
        },
        block_bytes: sum.block_bytes.unwrap_or(0).max(BLOCK_BYTES) as f64,

        imbalance: sum.imbalance,
        ..plain
    }
}

fn load(tally: CallSums) -> Load {
    Load {
        calls: tally.calls as f64,
        bytes: tally.bytes as f64,
        ns: tally.duration_ns as f64,
        ..Load::default()
    }
}

fn part(op: Op, kind: Kind, class: Class, load: Load) -> Part {
    let mut loads = [Load::default(); Class::COUNT];
    loads[class as usize] = load;
    Part { op, kind, loads }
}

fn metadata_parts(record: &FileCounters) -> Vec<Part> {
    let count = |count: Option<u64>| count.unwrap_or(0) as f64;
    let (opens, lookups) = (record.opens as f64, count(record.stats));
    let weights = opens * OPEN_WEIGHT + lookups * LOOKUP_WEIGHT + count(record.seeks) * SEEK_WEIGHT;
    let unit_ns = record.metadata_ns as f64 / weights.max(1.0);
    // A lookup for each open is part of opening.
    let own_lookups = lookups.min(opens);
    let bytes = load(record.reads.all).bytes + load(record.writes.all).bytes;
    let visits = Load {
        calls: opens,
        bytes,
        ns: (opens * OPEN_WEIGHT + own_lookups * LOOKUP_WEIGHT) * unit_ns,
        ..Load::default()
    };
    let class = match visits.mean_bytes() > TINY_FILE_BYTES as f64 {
        false if bytes > 0.0 => Class::TinyOpen,
        true if record.writes.all.bytes > 0 => Class::Other,
        _ => Class::Open,
    };
    let lookups = Load {
        calls: lookups - own_lookups,
        bytes: 0.0,
        ns: (lookups - own_lookups) * LOOKUP_WEIGHT * unit_ns,
        ..Load::default()
    };
    vec![
        part(Op::Open, Kind::Plain, class, visits),
        part(Op::Stat, Kind::Plain, Class::Plain, lookups),
    ]
}

/// Syncs are never events. They took the part of the writes' time that no event accounts for.
fn syncs_beside_events(record: &FileCounters) -> Part {
    let syncs = Load {
        calls: record.syncs.unwrap_or(0) as f64,
        bytes: 0.0,
        ns: record.writes.untraced().duration_ns as f64,
        ..Load::default()
    };
    part(Op::Sync, Kind::Plain, Class::Plain, syncs)
}

fn transfer_parts(record: &FileCounters, kernel: &FileCounters, ranks: f64) -> Vec<Part> {
    let (reads, mut writes) = (load(record.reads.all), load(record.writes.all));
    let syncs = record.syncs.unwrap_or(0) as f64;
    if record.layer == Layer::Stdio {
        // These calls were buffered, so only flushes say how large the system calls were.
        let flushes = Load {
            calls: syncs.min(writes.calls),
            ..writes
        };
        let writes = match flushes.calls > 0.0 && flushes.mean_bytes() < BLOCK_BYTES as f64 {
            true => part(Op::Write, Kind::Flush, Class::Small, flushes),
            false => part(Op::Write, Kind::Plain, Class::Other, writes),
        };
        return vec![part(Op::Read, Kind::Plain, Class::Other, reads), writes];
    }
    // The time of syncs is within that of writes. One is taken to cost as much as a write.
    let syncs = Load {
        calls: syncs,
        bytes: 0.0,
        ns: writes.ns * syncs / (syncs + writes.calls).max(1.0),
        ..Load::default()
    };
    writes.ns -= syncs.ns;
    let all_calls = load(kernel.reads.all).calls + load(kernel.writes.all).calls;
    let misaligned = (kernel.misaligned.unwrap_or(0) as f64 / all_calls.max(1.0)).min(1.0);
    let transfers = |op, all: Load, own: &Transfers, kernel: &Transfers| Part {
        op,
        kind: match own.collective.unwrap_or(0) > own.all.calls / 2 {
            true => Kind::Collective,
            false => Kind::Plain,
        },
        loads: classes(all, own, kernel, misaligned, ranks),
    };
    vec![
        transfers(Op::Read, reads, &record.reads, &kernel.reads),
        transfers(Op::Write, writes, &record.writes, &kernel.writes),
        part(Op::Sync, Kind::Plain, Class::Plain, syncs),
    ]
}

/// Shares transfers out among classes, taking size, order and alignment to be independent.
fn classes(
    all: Load,
    own: &Transfers,
    kernel: &Transfers,
    misaligned: f64,
    ranks: f64,
) -> [Load; Class::COUNT] {
    let mut loads = [Load::default(); Class::COUNT];
    let (Some(sizes), Some(consecutive)) = (own.sizes, kernel.consecutive) else {
        loads[Class::Other as usize] = all;
        return loads;
    };
    // Each rank's first transfer has no predecessor.
    let later = (kernel.all.calls as f64 - ranks).max(0.0);
    let share = |count: u64| (count as f64 / later.max(1.0)).min(1.0) * later.min(1.0);
    let in_order = share(consecutive);
    let forward = share(kernel.sequential.unwrap_or(0)).max(in_order);
    let firsts = 1.0 - later / (kernel.all.calls as f64).max(1.0);

    let counts = sizes.map(|count| count as f64);
    let assumed_bytes: f64 = counts
        .iter()
        .zip(USUAL_SIZES)
        .map(|(n, size)| n * size)
        .sum();
    let weight = all.bytes + counts.iter().sum::<f64>() * BLOCK_BYTES as f64;
    for (calls, usual_size) in counts.into_iter().zip(USUAL_SIZES) {
        let size = usual_size * all.bytes / assumed_bytes.max(1.0);
        let load = Load {
            calls,
            bytes: calls * size,
            ns: all.ns * calls * (size + BLOCK_BYTES as f64) / weight.max(1.0),
            ..Load::default()
        };
        let mut add = |class: Class, share: f64| {
            loads[class as usize] = loads[class as usize] + load.times(share);
        };
        let later = 1.0 - firsts;
        if size.round() >= LARGE_BYTES as f64 {
            let jumps = later * (1.0 - in_order);
            add(Class::Large, 1.0 - misaligned);
            add(Class::Misaligned, misaligned * (1.0 - jumps));
            add(Class::MisalignedJump, misaligned * jumps);
        } else {
            let is_small = size.round() < BLOCK_BYTES as f64;
            add(
                if is_small {
                    Class::Small
                } else {
                    Class::Medium
                },
                later * in_order,
            );
            add(Class::Stride, later * (forward - in_order));
            add(Class::Jump, later * (1.0 - forward));
            add(Class::Other, firsts);
        }
    }
    loads
}

/// The share of reads beyond each process reading all of the file once.
fn reread_share(reads: &Transfers, ranks: f64) -> f64 {
    let needed = reads.extent.map_or(f64::INFINITY, |it| it as f64 * ranks);
    (1.0 - needed / (reads.all.bytes as f64).max(1.0)).max(0.0)
}

fn imbalance(record: &FileCounters, ranks: f64) -> Option<Imbalance> {
    let slowest = record.balance.filter(|_| ranks > 1.0)?.slowest;
    let all = load(record.reads.all) + load(record.writes.all);
    let (bytes, ns) = (slowest.bytes as f64, slowest.duration_ns as f64);
    let calls = all.calls * bytes / all.bytes.max(1.0);
    let rest = Load {
        calls: (all.calls - calls).max(0.0),
        bytes: (all.bytes - bytes).max(0.0),
        ns: (record.duration_ns() as f64 - ns).max(0.0),
        ..Load::default()
    };
    let other = rest.times(1.0 / (ranks - 1.0));
    Some(Imbalance {
        rank: slowest.rank,
        ranks: ranks as u64,
        path: record.path,
        slowest: Load {
            calls,
            bytes,
            ns,
            ..Load::default()
        },
        other,
        slowdown: ns / other.ns.max(1.0),
    })
}
