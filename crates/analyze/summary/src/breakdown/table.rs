//! Costs by the members of two kinds, in a bounded number of cells.

use rustc_hash::FxHashMap;

use super::cost::Cost;
use super::entry::{Entry, PathKey};
use super::heat::HeatMap;
use super::kind::{Kind, UNLISTED};

/// Costs by the members of two kinds. A cell that is there is exact. What a member's own sums have
/// more than its cells was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CrossTable {
    /// In their order.
    pub kinds: [Kind; 2],
    /// A member of each kind, and their cost; in the order of the members.
    pub cells: Vec<([u32; 2], Cost)>,
}

type Key = ([u32; 2], PathKey);

/// A table that is being summed. When it is too full it merges columns of time, and then drops
/// for good the cells of the least members. Those steps follow one fixed sequence, and stop at the
/// first that fits, so the result does not depend on the order of the calls.
#[derive(Clone)]
pub(super) struct Table {
    pub(super) kinds: [Kind; 2],
    max_cells: usize,
    /// The highest product of its members' ranks that a cell may have.
    limit: u64,
    pub(super) time_shift: u32,
    cells: FxHashMap<Key, Cost>,
}

impl Table {
    /// Leaves 128 columns.
    const MAX_TIME_SHIFT: u32 = (HeatMap::COLUMNS / 128).ilog2();
    /// Above the product of the lengths of any two listings.
    const FIRST_LIMIT: u64 = 1 << 25;

    pub(super) fn new(kinds: [Kind; 2]) -> Self {
        // These just fit a power of two of buckets.
        let max_cells = match kinds {
            // It is emptied after each block, and the call tree makes its own choice.
            [Kind::All, Kind::Path] => usize::MAX,
            // A file's slowest rank is known only from all of them.
            [Kind::File, Kind::Lane] => 229_000,
            _ => 28_000,
        };
        Self {
            kinds,
            max_cells,
            limit: Self::FIRST_LIMIT,
            time_shift: 0,
            cells: FxHashMap::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = (&Key, &Cost)> {
        self.cells.iter()
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = (Key, Cost)> {
        self.cells.drain()
    }

    #[inline]
    pub(super) fn add(&mut self, entry: &Entry) {
        let members = self.kinds.map(|kind| entry.members[kind]);
        if members.contains(&UNLISTED) || self.rank(members) > self.limit {
            return;
        }
        let calls = Cost {
            calls: entry.cost.calls,
            ..Cost::default()
        };
        let (path, cost) = match self.kinds[1] {
            Kind::Call | Kind::ObjectCalls => ([0; 2], &entry.own),
            Kind::Size => ([0; 2], &calls),
            Kind::Path => (entry.members.path, &entry.cost),
            _ => ([0; 2], &entry.cost),
        };
        if *cost != Cost::default() {
            self.insert((members, path), cost, self.time_shift);
            self.fit(self.max_cells);
        }
    }

    #[inline]
    fn rank(&self, members: [u32; 2]) -> u64 {
        let rank = |side: usize| match self.kinds[side].is_ranked() {
            true => u64::from(members[side]) + 1,
            false => 1,
        };
        rank(0) * rank(1)
    }

    #[inline]
    fn insert(&mut self, (mut members, path): Key, cost: &Cost, shift: u32) {
        if let Some(side) = self.kinds.iter().position(|&kind| kind == Kind::Time) {
            let time = members[side];
            members[side] = (time & 0xffff) >> shift | time >> 16 >> shift << 16;
        }
        self.cells.entry((members, path)).or_default().add(cost);
    }

    /// Merges columns until each is `1 << time_shift` of the finest.
    pub(super) fn coarsen_to(&mut self, time_shift: u32) {
        if self.kinds.contains(&Kind::Time) && time_shift > self.time_shift {
            let more = time_shift - std::mem::replace(&mut self.time_shift, time_shift);
            for (key, cost) in std::mem::take(&mut self.cells) {
                self.insert(key, &cost, more);
            }
        }
    }

    fn drop_above(&mut self, limit: u64) {
        if limit < self.limit {
            self.limit = limit;
            let mut cells = std::mem::take(&mut self.cells);
            cells.retain(|(members, _), _| self.rank(*members) <= limit);
            self.cells = cells;
        }
    }

    #[inline]
    fn fit(&mut self, max_cells: usize) {
        while self.cells.len() > max_cells {
            if self.kinds.contains(&Kind::Time) && self.time_shift < Self::MAX_TIME_SHIFT {
                self.coarsen_to(self.time_shift + 1);
            } else {
                self.drop_above(self.limit * 3 / 4);
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.coarsen_to(other.time_shift);
        self.drop_above(other.limit);
        for (key, cost) in other.cells {
            if self.rank(key.0) <= self.limit {
                self.insert(key, &cost, self.time_shift - other.time_shift);
            }
        }
        self.fit(self.max_cells);
    }

    /// Gives paths other names, which several may share, and drops those that get none.
    pub(super) fn rename_paths(&mut self, rename: impl Fn(PathKey) -> Option<u32>) {
        if self.kinds[1] == Kind::Path {
            for ((members, path), cost) in std::mem::take(&mut self.cells) {
                if let Some(name) = rename(path) {
                    self.insert((members, [name, 0]), &cost, 0);
                }
            }
        }
    }

    /// Keeps `max_cells`. Between two ranked kinds, those are the cells that matter most to either of
    /// their members. Otherwise a member keeps all its cells or none, so that any sum of them is exact.
    pub(super) fn cut_to(&mut self, max_cells: usize) {
        if self.len() <= max_cells || !self.kinds.iter().all(|kind| kind.is_ranked()) {
            return self.fit(max_cells);
        }
        let mut sums = FxHashMap::<_, Cost>::default();
        for ((members, _), cost) in &self.cells {
            (0..2).for_each(|side| sums.entry((side, members[side])).or_default().add(cost));
        }
        let weighed = self.cells.drain().map(|(key, cost)| {
            let weights = [0, 1].map(|side| {
                cost.share_of(&sums[&(side, key.0[side])]) / f64::from(key.0[side] + 1).sqrt()
            });
            (weights[0].max(weights[1]), key, cost)
        });
        let mut weighed = Vec::from_iter(weighed);
        weighed.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let kept = weighed.into_iter().take(max_cells);
        self.cells.extend(kept.map(|(_, key, cost)| (key, cost)));
    }

    /// Paths must have been named by their leaves.
    pub(super) fn finish(self) -> CrossTable {
        let cell = |(([first, second], [leaf, _]), cost): (Key, Cost)| match self.kinds[1] {
            Kind::Path => ([first, leaf], cost),
            _ => ([first, second], cost),
        };
        let mut cells = Vec::from_iter(self.cells.into_iter().map(cell));
        cells.sort_unstable_by_key(|&(members, _)| members);
        CrossTable {
            kinds: self.kinds,
            cells,
        }
    }
}
