//! Shares a record's calls out among the classes. Counters give one time for many kinds of call.

use wakeline_model::{CallSums, FileCounters, Layer, Op, Transfers};

use super::mixed::{Calls, USUAL_SIZES};
use crate::group::{Class, LARGE_BYTES, TINY_FILE_BYTES};
use crate::load::{BLOCK_BYTES, Load};

/// The weights by which the time of other calls is shared out. An open includes its close.
const OPEN_WEIGHT: f64 = 2.0;
const LOOKUP_WEIGHT: f64 = 1.0;
const SEEK_WEIGHT: f64 = 0.1;
/// A seek asks no server, so more time than this was an open's.
const LONGEST_SEEK_NS: f64 = 10e3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Plain,
    Collective,
    Flush,
}

/// The calls of one kind in one record.
pub(super) struct Part {
    pub(super) op: Op,
    pub(super) kind: Kind,
    pub(super) loads: [Load; Class::COUNT],
}

pub(super) fn load(tally: CallSums) -> Load {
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

/// The time of a call of weight 1.
fn unit_ns(record: &FileCounters) -> f64 {
    let [lookups, seeks] = [record.stats, record.seeks].map(|it| it.unwrap_or(0) as f64);
    let weights = record.opens as f64 * OPEN_WEIGHT + lookups * LOOKUP_WEIGHT + seeks * SEEK_WEIGHT;
    record.metadata_ns as f64 / weights.max(1.0)
}

pub(super) fn metadata_parts(record: &FileCounters) -> Vec<Part> {
    let (opens, lookups) = (record.opens as f64, record.stats.unwrap_or(0) as f64);
    let unit_ns = unit_ns(record);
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
pub(super) fn syncs_beside_events(record: &FileCounters) -> Part {
    let syncs = Load {
        calls: record.syncs.unwrap_or(0) as f64,
        bytes: 0.0,
        ns: record.writes.untraced().duration_ns as f64,
        ..Load::default()
    };
    part(Op::Sync, Kind::Plain, Class::Plain, syncs)
}

/// The time of syncs is within that of writes. One is taken to cost as much as a write.
fn sync_share(record: &FileCounters) -> f64 {
    let syncs = record.syncs.unwrap_or(0) as f64;
    syncs / (syncs + record.writes.all.calls as f64).max(1.0)
}

/// A stream's flushes go with its writes, and the sync that ends collective writes stores their bytes.
fn has_own_syncs(record: &FileCounters) -> bool {
    record.layer != Layer::Stdio && record.writes.collective.unwrap_or(0) == 0
}

pub(super) fn syncs_among_writes(record: &FileCounters) -> Option<Part> {
    let syncs = Load {
        calls: record.syncs.unwrap_or(0) as f64,
        ns: record.writes.all.duration_ns as f64 * sync_share(record),
        ..Load::default()
    };
    has_own_syncs(record).then(|| part(Op::Sync, Kind::Plain, Class::Plain, syncs))
}

/// `kernel` is the record itself, or for MPI-IO that of the system calls.
pub(super) fn transfer_part(
    record: &FileCounters,
    kernel: &FileCounters,
    (op, calls): (Op, &Calls),
    ranks: f64,
) -> Part {
    let mut all = load(calls.own.all);
    if record.layer == Layer::Stdio {
        // These calls were buffered, so only flushes and seeks say how large the system calls were.
        let flushes = Load {
            calls: (record.syncs.unwrap_or(0) as f64).min(all.calls),
            ..all
        };
        let are_small = flushes.calls > 0.0 && flushes.mean_bytes() < BLOCK_BYTES as f64;
        // Each seek is a system call too, and can empty the buffer.
        let seeks = record.seeks.unwrap_or(0) as f64;
        let own_share = all.calls / (load(record.reads.all) + load(record.writes.all)).calls;
        let seeks = Load {
            calls: (seeks * own_share).min(all.calls),
            ns: all.ns + seeks * own_share * (unit_ns(record) * SEEK_WEIGHT).min(LONGEST_SEEK_NS),
            ..all
        };
        return match () {
            () if op == Op::Write && are_small => part(op, Kind::Flush, Class::Small, flushes),
            () if seeks.calls > 0.0 && seeks.mean_bytes() < BLOCK_BYTES as f64 => {
                part(op, Kind::Plain, Class::Jump, seeks)
            }
            () => part(op, Kind::Plain, Class::Other, all),
        };
    }
    if op == Op::Write && has_own_syncs(record) {
        all.ns *= 1.0 - sync_share(record);
    }
    let all_calls = load(kernel.reads.all).calls + load(kernel.writes.all).calls;
    let misaligned = (kernel.misaligned.unwrap_or(0) as f64 / all_calls.max(1.0)).min(1.0);
    // Offsets are known at the kernel's level only.
    let placed = calls.kernel.as_ref().unwrap_or(&calls.own);
    Part {
        op,
        kind: if calls.is_collective {
            Kind::Collective
        } else {
            Kind::Plain
        },
        loads: classes(all, &calls.own, placed, misaligned, ranks),
    }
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
