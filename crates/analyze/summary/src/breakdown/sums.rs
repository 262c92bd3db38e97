//! What one thread sums during the pass.

use wakeline_hash::mix;

use super::budget;
use super::cost::Cost;
use super::entry::{Entry, Members, Scope};
use super::heat::{Axes, During, Grid, HeatMap};
use super::kind::Kind;
use super::listing::{Listed, Listing};
use super::sample::Sampler;
use super::table::Table;

const CELLS_OF_ALL: usize = 32_768;
/// For the heat maps of all members of each listed kind.
const CELLS_OF_MEMBERS: [usize; Kind::LISTED] = [16_000, 16_000, 6_000, 12_000, 6_000];
const SAMPLED_TRANSFERS: usize = 20_000;

#[derive(Clone)]
pub(super) struct ThreadSums {
    axes: Axes,
    pub(super) heat: Grid,
    /// By listed kind and position. A lane's has only row 0.
    pub(super) heat_of: [Vec<Grid>; Kind::LISTED],
    pub(super) tables: Vec<Table>,
    /// By the position of a file.
    pub(super) samplers: Vec<Sampler>,
}

impl ThreadSums {
    pub(super) fn new(axes: Axes, listing: &Listing<'_>) -> Self {
        let all_lanes = listing.lanes.len().max(1) as u32;
        let grids = |kind: usize| {
            let lanes = if kind == Kind::Lane as usize {
                1
            } else {
                all_lanes
            };
            let needs = listing.members[kind]
                .iter()
                .map(|it| most_cells(it, &axes, lanes));
            let budgets = budget::share(CELLS_OF_MEMBERS[kind], &Vec::from_iter(needs));
            Vec::from_iter(budgets.into_iter().map(|cells| Grid::new(lanes, cells)))
        };
        let files = listing.members[Kind::File as usize].iter();
        let needs =
            Vec::from_iter(files.map(|it| it.totals.reads.saturating_add(it.totals.writes)));
        let budgets = budget::share(SAMPLED_TRANSFERS, &needs).into_iter();
        let has_members = |kind: &Kind| match kind {
            Kind::ObjectCalls => !listing.members[Kind::Object as usize].is_empty(),
            _ => (listing.members.get(*kind as usize)).is_none_or(|it| !it.is_empty()),
        };
        let pairs = Kind::pairs().filter(|pair| pair.iter().all(has_members));
        Self {
            axes,
            heat: Grid::new(all_lanes, CELLS_OF_ALL),
            heat_of: std::array::from_fn(grids),
            tables: pairs.map(Table::new).collect(),
            samplers: budgets.map(Sampler::new).collect(),
        }
    }

    #[inline]
    pub(super) fn add_to_tables(&mut self, entry: &Entry, scope: Scope) {
        for table in self.tables.iter_mut().filter(|it| scope.has(it.kinds)) {
            table.add(entry);
        }
    }

    /// Adds to the heat map of each member, and to the whole one if they are in [`Kind::All`].
    #[inline]
    pub(super) fn add_heat(&mut self, members: &Members, during: During, cost: &Cost) {
        if members[Kind::All] == 0 {
            self.heat.add(&self.axes, members.lane, during, cost);
        }
        for (kind, grids) in Kind::ALL.into_iter().zip(&mut self.heat_of) {
            if let Some(grid) = grids.get_mut(members[kind] as usize) {
                let lane = if kind == Kind::Lane {
                    Some(0)
                } else {
                    members.lane
                };
                grid.add(&self.axes, lane, during, cost);
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.heat.merge(other.heat);
        let grids = self.heat_of.iter_mut().flatten();
        (grids.zip(other.heat_of.into_iter().flatten())).for_each(|(all, more)| all.merge(more));
        (self.tables.iter_mut().zip(other.tables)).for_each(|(all, more)| all.merge(more));
        (self.samplers.iter_mut().zip(other.samplers)).for_each(|(all, more)| all.merge(more));
    }
}

/// Sums neighbouring calls that are alike, as most are, so that each table sees them once.
pub(super) struct Batches {
    slots: Vec<Option<Entry>>,
    scope: Scope,
}

impl Batches {
    const SLOTS: usize = 256;

    pub(super) fn new(scope: Scope) -> Self {
        let slots = vec![None; Self::SLOTS];
        Self { slots, scope }
    }

    /// Takes the entry of a call that began at `start_ns`, and lasted `ns`.
    #[inline]
    pub(super) fn add(&mut self, sums: &mut ThreadSums, entry: Entry, (start_ns, ns): (u64, u64)) {
        let members = &entry.members;
        if start_ns.saturating_add(ns) > sums.axes.start_of((members[Kind::Time] >> 16) + 1) {
            sums.add_heat(members, During::Period(start_ns, ns), &entry.cost);
            return sums.add_to_tables(&entry, self.scope);
        }
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let hash = mix(
            pair(members.path[0], members[Kind::Call]),
            pair(members[Kind::File], members[Kind::Size]),
        );
        match &mut self.slots[hash as usize % Self::SLOTS] {
            Some(held) if held.members == entry.members => {
                held.cost.add(&entry.cost);
                held.own.add(&entry.own);
            }
            slot => {
                if let Some(held) = slot.replace(entry) {
                    Self::send(sums, &held, self.scope);
                }
            }
        }
    }

    #[inline]
    fn send(sums: &mut ThreadSums, entry: &Entry, scope: Scope) {
        let during = During::Column(entry.members[Kind::Time] >> 16);
        sums.add_heat(&entry.members, during, &entry.cost);
        sums.add_to_tables(entry, scope);
    }

    pub(super) fn finish(self, sums: &mut ThreadSums) {
        for entry in self.slots.iter().flatten() {
            Self::send(sums, entry, self.scope);
        }
    }
}

/// A call touches its first and last cell, and those that it covers. Counters, and the calls
/// beneath an object, can cover more, and so all get a few.
fn most_cells(member: &Listed, axes: &Axes, lanes: u32) -> u64 {
    let totals = &member.totals;
    let touched =
        (totals.calls.saturating_mul(2)).saturating_add(totals.whole_ns() / axes.column_ns);
    (touched.max(256)).min(u64::from(HeatMap::COLUMNS) * u64::from(lanes))
}
