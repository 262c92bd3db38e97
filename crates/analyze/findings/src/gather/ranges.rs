//! Finds the bytes that a process read twice, and those that two ranks wrote.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use wakeline_model::PathId;
use wakeline_summary::{into_inner, lock};

use super::file_sample::scatter;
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
    /// The process that read, or the rank that wrote. Without one, it is compared with nothing.
    pub(super) owner: Option<u32>,
    pub(super) start_ns: u64,
    pub(super) duration_ns: u64,
    pub(super) key: Key,
}

impl Range {
    /// The lowest are kept. Long ranges are few and matter more, so they come first.
    #[inline]
    fn priority(&self) -> u64 {
        let window = (self.start >> WINDOW_BITS).rotate_left(32);
        let weight = ((self.end - self.start) >> 16).max(1).ilog2();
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
            if (priority <= self.limit.load(Relaxed)) & range.owner.is_some() {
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

    /// For each place, how much of its ranges other ranges made needless.
    pub(super) fn repeats(self) -> FxHashMap<Key, Repeats> {
        let mut kept = into_inner(self.kept);
        let is_sampled = keep_lowest(&mut kept).min(self.limit.into_inner()) < u64::MAX;
        let compared = |it: &Range| (it.path, it.is_write, (!it.is_write).then_some(it.owner));
        kept.sort_unstable_by_key(|(_, range)| (compared(range), range.start_ns, *range));

        let mut sums = FxHashMap::<Key, [f64; 4]>::default();
        for ranges in kept.chunk_by(|a, b| compared(&a.1) == compared(&b.1)) {
            let ranges: Vec<_> = ranges.iter().map(|(_, range)| range).collect();
            let needless = match ranges[0].is_write {
                true => overwritten(&ranges),
                false => reread(&ranges),
            };
            for (range, again) in ranges.iter().zip(needless) {
                let (bytes, ns) = ((range.end - range.start) as f64, range.duration_ns as f64);
                let parts = [again, bytes, ns * again / bytes, ns];
                let sum = sums.entry(range.key).or_default();
                *sum = std::array::from_fn(|at| sum[at] + parts[at]);
            }
        }
        let shares = |[again, bytes, again_ns, ns]: [f64; 4]| Repeats {
            of_bytes: again / bytes,
            of_time: again_ns / ns.max(1.0),
            is_sampled,
        };
        (sums.into_iter().map(|(key, sum)| (key, shares(sum)))).collect()
    }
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

/// For each of one process's reads, in order of time, the bytes that earlier ones had read.
fn reread(ranges: &[&Range]) -> Vec<f64> {
    let mut covered = Covered::default();
    let again = |range: &&Range| covered.insert(range.start, range.end) as f64;
    ranges.iter().map(again).collect()
}

/// For each write, its share of the bytes that one owner would not have written.
///
/// A byte needs as many writes as the rank that wrote it most often made: that is its own
/// rewriting, step after step.
fn overwritten(ranges: &[&Range]) -> Vec<f64> {
    let edges = |it: &&Range| [(it.start, true, it.owner), (it.end, false, it.owner)];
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
    let within = |it: &&Range| needless_before[&it.end] - needless_before[&it.start];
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
