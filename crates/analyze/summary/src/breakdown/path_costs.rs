//! The cost of each of one input's call paths. They can be as many as its calls, so all threads share
//! one list.

use rustc_hash::FxHashMap;

use super::cost::Cost;
use super::entry::PathKey;
use super::kind::Kind;
use super::sums::ThreadSums;

#[derive(Default)]
pub(super) struct PathCosts {
    /// By path and the position of its site. Costs are kept apart, as a table is often half empty.
    positions: FxHashMap<(PathKey, u32), u32>,
    costs: Vec<Cost>,
}

impl PathCosts {
    /// Takes over those that `sums` has so far.
    pub(super) fn take_from(&mut self, sums: &mut ThreadSums) {
        let tables = (sums.tables.iter_mut()).filter(|it| it.kinds == [Kind::All, Kind::Path]);
        for (([_, site], path), cost) in tables.flat_map(|table| table.drain()) {
            let position = self.positions.entry((path, site)).or_insert_with(|| {
                self.costs.push(Cost::default());
                self.costs.len() as u32 - 1
            });
            self.costs[*position as usize].add(&cost);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (PathKey, u32, &Cost)> {
        (self.positions.iter()).map(|(&(path, site), &at)| (path, site, &self.costs[at as usize]))
    }
}
