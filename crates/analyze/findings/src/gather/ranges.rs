//! Finds the bytes that a process read twice, that were rewritten, and that two ranks wrote.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use wakeline_model::{PathId, ProcessId};
use wakeline_summary::{into_inner, lock};

use super::file_sample::scatter;
use super::history::History;
use super::sums::Key;
use crate::group::Repeats;

/// With more ranges than this, the answer comes from a sample of them.
const KEPT: usize = 1 << 16;
/// Ranges that start in one window of a file are sampled together, so that overlaps survive.
const WINDOW_BITS: u32 = 20;

/// Consecutive transfers of one thread from one place.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Range {
    pub(super) path: PathId,
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) is_write: bool,
    pub(super) process: ProcessId,
    pub(super) rank: Option<u32>,
    pub(super) start_ns: u64,
    pub(super) duration_ns: u64,
    pub(super) key: Key,
}

impl Range {
    fn bytes(&self) -> u64 {
        self.end - self.start
    }

    /// The lowest are kept. Long ranges are few and matter more, so they come first.
    #[inline]
    fn priority(&self) -> u64 {
        let window = (self.start >> WINDOW_BITS).rotate_left(32);
        let weight = (self.bytes() >> 16).max(1).ilog2();
        scatter(window ^ u64::from(self.path.0)) >> weight
    }
}

/// The ranges of lowest priority, whatever the order in which they come.
pub(super) struct Ranges {
    limit: AtomicU64,
    kept: Mutex<Vec<(u64, Range)>>,
}

impl Default for Ranges {
    fn default() -> Self {
        Self {
            limit: u64::MAX.into(),
            kept: Mutex::default(),
        }
    }
}

/// One thread's ranges on their way to [`Ranges`].
#[derive(Default)]
pub(super) struct Batch(Vec<(u64, Range)>);

impl Ranges {
    #[inline]
    pub(super) fn offer(&self, range: &Range, batch: &mut Batch) {
        if range.start < range.end {
            let priority = range.priority();
            if priority <= self.limit.load(Relaxed) {
                batch.0.push((priority, *range));
            }
        }
    }

    pub(super) fn take(&self, batch: &mut Batch) {
        let kept = &mut *lock(&self.kept);
        kept.append(&mut batch.0);
        if kept.len() >= 2 * KEPT {
            self.limit.store(keep_lowest(kept), Relaxed);
        }
    }

    /// For each group, how much of its ranges other ranges made needless: as reads of one process or
    /// writes of different ranks, and as writes that replace earlier ones.
    pub(super) fn repeats(self, history: &History<'_>) -> [FxHashMap<Key, Repeats>; 2] {
        let mut kept = into_inner(self.kept);
        let is_sampled = keep_lowest(&mut kept).min(self.limit.into_inner()) < u64::MAX;
        let renamed = |(_, range): (u64, Range)| {
            Some(Range {
                path: history.last_name(range.path, range.start_ns)?,
                ..range
            })
        };
        let mut kept = Vec::from_iter(kept.into_iter().filter_map(renamed));
        let owner = |it: &Range| {
            if it.is_write {
                it.rank
            } else {
                Some(it.process.0)
            }
        };
        kept.sort_unstable_by_key(|it| (it.path, it.is_write, owner(it), it.start_ns, *it));

        let mut sums = [(); 2].map(|()| FxHashMap::<Key, [f64; 5]>::default());
        let mut add = |kind: usize, ranges: &[Range], needless: Vec<f64>| {
            for (range, again) in ranges.iter().zip(needless) {
                let (bytes, ns) = (range.bytes() as f64, range.duration_ns as f64);
                let parts = [again, bytes, ns * again / bytes, ns, f64::from(again > 0.0)];
                let sum = sums[kind].entry(range.key).or_default();
                *sum = std::array::from_fn(|at| sum[at] + parts[at]);
            }
        };
        for ranges in kept.chunk_by(|a, b| a.path == b.path) {
            let (reads, writes) = ranges.split_at(ranges.partition_point(|it| !it.is_write));
            for reads in reads.chunk_by(|a, b| a.process == b.process) {
                add(0, reads, covered_before(reads));
            }
            let of_ranks = &writes[writes.partition_point(|it| it.rank.is_none())..];
            add(0, of_ranks, overwritten(of_ranks));
            let are_used = !writes.is_empty()
                && are_versions_used(reads, writes, history.facts(ranges[0].path).bytes_read);
            // A line that replaces what another wrote updates the file. It rewrites only its own.
            let mut writes = writes.to_vec();
            writes.sort_by_key(|it| (it.rank, it.key));
            for writes in writes.chunk_by(|a, b| (a.rank, a.key) == (b.rank, b.key)) {
                add(
                    1,
                    writes,
                    if are_used {
                        vec![0.0; writes.len()]
                    } else {
                        covered_before(writes)
                    },
                );
            }
        }
        let shares = |[again, bytes, again_ns, ns, ranges]: [f64; 5]| Repeats {
            of_bytes: again / bytes,
            of_time: again_ns / ns.max(1.0),
            ranges,
            is_sampled,
        };
        sums.map(|sums| {
            sums.into_iter()
                .map(|(key, sum)| (key, shares(sum)))
                .collect()
        })
    }
}

/// Whether a file passes each version on to a reader. One that is only read in order to be changed
/// and stored again does not: there the writer reads, and the last version is left unread.
fn are_versions_used(reads: &[Range], writes: &[Range], bytes_read: u64) -> bool {
    let mut readers = BTreeMap::<Key, (u64, u64, ProcessId)>::new();
    for read in reads {
        let (bytes, last_ns, process) = readers.entry(read.key).or_default();
        *bytes = bytes.saturating_add(read.bytes());
        (*last_ns, *process) = (*last_ns, *process).max((read.start_ns, read.process));
    }
    let written = writes.iter().map(Range::bytes).fold(0, u64::saturating_add);
    let last_write = writes.iter().max_by_key(|it| it.start_ns);
    // A thread that keeps reading what others write leaves few ranges, since it seems to repeat itself.
    let ranged = readers.values().map(|it| it.0).fold(0, u64::saturating_add);
    let is_much =
        |bytes: u64| bytes.saturating_add(bytes_read.saturating_sub(ranged)) >= written / 2;
    let main_reader = readers.into_values().max().filter(|it| is_much(it.0));
    (main_reader.zip(last_write)).is_some_and(|((_, read_ns, reader), write)| {
        read_ns > write.start_ns || reader != write.process
    })
}

/// Gives the highest priority that can still be kept.
fn keep_lowest(kept: &mut Vec<(u64, Range)>) -> u64 {
    if kept.len() <= KEPT {
        return u64::MAX;
    }
    let limit = kept.select_nth_unstable(KEPT - 1).1.0;
    kept.truncate(KEPT);
    limit
}

/// For each range, in order of time, the bytes that earlier ones had covered.
fn covered_before(ranges: &[Range]) -> Vec<f64> {
    let mut covered = Covered::default();
    let again = |range: &Range| covered.insert(range.start, range.end) as f64;
    ranges.iter().map(again).collect()
}

/// For each write, its share of the bytes that one owner would not have written.
///
/// A byte needs as many writes as the rank that wrote it most often made: that is its own
/// rewriting, step after step.
fn overwritten(ranges: &[Range]) -> Vec<f64> {
    let edges = |it: &Range| [(it.start, true, it.rank), (it.end, false, it.rank)];
    let mut edges: Vec<_> = ranges.iter().flat_map(edges).collect();
    edges.sort_unstable();
    let mut writes_by_rank = FxHashMap::<Option<u32>, usize>::default();
    // Entry n counts the ranks with more than n writes of the current byte, and is never 0.
    let mut ranks_above = Vec::<usize>::new();
    let (mut writes, mut position, mut needless) = (0, 0, 0.0);
    let mut needless_before = FxHashMap::default();
    for (edge, is_start, rank) in edges {
        if writes > 0 {
            let share = 1.0 - ranks_above.len() as f64 / f64::from(writes);
            needless += share * (edge - position) as f64;
        }
        position = edge;
        needless_before.insert(edge, needless);
        let own = writes_by_rank.entry(rank).or_default();
        if is_start {
            ranks_above.resize(ranks_above.len().max(*own + 1), 0);
            ranks_above[*own] += 1;
            (*own, writes) = (*own + 1, writes + 1);
        } else {
            (*own, writes) = (*own - 1, writes - 1);
            ranks_above[*own] -= 1;
            ranks_above.pop_if(|ranks| *ranks == 0);
        }
    }
    let within = |it: &Range| needless_before[&it.end] - needless_before[&it.start];
    ranges.iter().map(within).collect()
}

/// Disjoint ranges of bytes, as start and end.
#[derive(Default)]
struct Covered(BTreeMap<u64, u64>);

impl Covered {
    /// Gives how many of the bytes were covered already.
    fn insert(&mut self, start: u64, end: u64) -> u64 {
        let (mut joined, mut already) = (start..end, 0);
        while let Some((&from, &to)) = self.0.range(..=end).next_back()
            && to >= start
        {
            self.0.remove(&from);
            already += to.min(end) - from.max(start);
            joined = joined.start.min(from)..joined.end.max(to);
        }
        self.0.insert(joined.start, joined.end);
        already
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn covered_bytes_are_those_of_a_bitmap(
            ranges in proptest::collection::vec((0..100u64, 1..20u64), 0..30)
        ) {
            let (mut covered, mut bitmap) = (Covered::default(), 0u128);
            for (start, length) in ranges {
                let bits = ((1 << length) - 1) << start;
                let expected = u64::from((bitmap & bits).count_ones());
                prop_assert_eq!(covered.insert(start, start + length), expected);
                bitmap |= bits;
            }
        }
    }
}
