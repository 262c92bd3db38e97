//! Cuts memory into cells: sets of bytes that exactly the same regions cover.
//!
//! Dependences are then followed for each cell, so a region that is declared a million times is
//! expanded once, and the many runs of a tile are usually one cell.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;
use wakeline_model::Access;

/// `count` runs of `length` bytes that neither touch nor overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Region {
    start: u128,
    length: u128,
    stride: u64,
    count: u64,
}

impl Region {
    /// `None` if the access has no bytes.
    pub fn of(access: &Access) -> Option<Self> {
        let region = Self {
            start: access.address.into(),
            length: access.length.into(),
            stride: access.stride,
            count: access.count,
        };
        let has_bytes = access.length > 0 && access.count > 0;
        let is_solid = access.count == 1 || access.stride <= access.length;
        has_bytes.then(|| if is_solid { region.hull() } else { region })
    }

    fn run_start(&self, run: u64) -> u128 {
        self.start + u128::from(run) * u128::from(self.stride)
    }

    fn end(&self) -> u128 {
        self.run_start(self.count - 1) + self.length
    }

    /// Everything from its first byte to its last.
    fn hull(&self) -> Self {
        Self {
            start: self.start,
            length: self.end() - self.start,
            stride: 0,
            count: 1,
        }
    }
}

pub(super) struct Cells {
    /// How many cells there are.
    pub count: usize,
    /// The cells of each region, by its position.
    pub of_region: Vec<Vec<u32>>,
    /// How many regions were taken with the bytes between their runs, to stay within the limit.
    pub widened: usize,
}

/// `regions` are distinct and sorted. At most `run_limit` strided runs are followed.
pub(super) fn cut(regions: &[Region], run_limit: u64) -> Cells {
    let mut regions = regions.to_vec();
    widen_lone(&mut regions);
    let widened = widen_largest(&mut regions, run_limit);

    // A set of regions is known by the XOR of their 128-bit hashes, which follows each run's start
    // and end in constant time.
    let keys: Vec<_> = (0..regions.len()).map(key).collect();
    let (mut covering, mut covering_key) = (BTreeSet::new(), 0);
    let mut cells = FxHashMap::<u128, u32>::default();
    let mut of_region = vec![Vec::new(); regions.len()];
    let mut runs_done = vec![0; regions.len()];
    let starts = regions.iter().enumerate();
    let mut borders: BinaryHeap<_> = starts.map(|(id, it)| Reverse((it.start, id))).collect();
    while let Some(Reverse((address, id))) = borders.pop() {
        let region = &regions[id];
        covering_key ^= keys[id];
        if covering.insert(id) {
            borders.push(Reverse((address + region.length, id)));
        } else {
            covering.remove(&id);
            runs_done[id] += 1;
            if runs_done[id] < region.count {
                borders.push(Reverse((region.run_start(runs_done[id]), id)));
            }
        }
        let has_bytes = borders.peek().is_some_and(|next| next.0.0 > address);
        if has_bytes && !covering.is_empty() {
            let cell = cells.len() as u32;
            cells.entry(covering_key).or_insert_with(|| {
                covering.iter().for_each(|&id| of_region[id].push(cell));
                cell
            });
        }
    }
    Cells {
        count: cells.len(),
        of_region,
        widened,
    }
}

fn key(id: usize) -> u128 {
    let half = |which: u8| {
        let mut hasher = DefaultHasher::new();
        (id, which).hash(&mut hasher);
        u128::from(hasher.finish())
    };
    half(0) << 64 | half(1)
}

/// Where no other region comes between a region's first and last byte, its gaps change nothing.
fn widen_lone(regions: &mut [Region]) {
    let mut reached = 0;
    for position in 0..regions.len() {
        let region = regions[position];
        let next = regions.get(position + 1);
        if reached <= region.start && next.is_none_or(|next| region.end() <= next.start) {
            regions[position] = region.hull();
        }
        reached = reached.max(region.end());
    }
}

fn widen_largest(regions: &mut [Region], run_limit: u64) -> usize {
    let mut strided: Vec<_> = regions.iter_mut().filter(|it| it.count > 1).collect();
    strided.sort_by_key(|region| region.count);
    let (mut runs, mut widened) = (0u64, 0);
    for region in strided {
        runs = runs.saturating_add(region.count);
        if runs > run_limit {
            *region = region.hull();
            widened += 1;
        }
    }
    widened
}
