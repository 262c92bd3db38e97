//! Runs the second pass over a summary's inputs.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Call, Source};

use super::call_tree::{CallTree, TreeBuilder};
use super::counted::Adder;
use super::entry::Scope;
use super::heat::{Axes, Grid, HeatMap};
use super::kind::{Kind, UNLISTED};
use super::lanes::{Lane, LaneKind};
use super::listing::{Listed, Listing};
use super::path_costs::PathCosts;
use super::positions::Positions;
use super::sample::{Sampler, TransferSample};
use super::sums::{Batches, ThreadSums};
use super::table::{CrossTable, Table};
use super::{budget, sizes};
use crate::filter::Selection;
use crate::fold::{counted_calls, into_inner, lock};
use crate::{Attribution, Filter, Summary};

/// Each thread has sums of its own.
const MAX_THREADS: usize = 4;
const MAX_CALLS: usize = 1000;
/// For all tables of two kinds together.
const MAX_CELLS: usize = 90_000;

/// What the views of a summary's events need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breakdown {
    /// The members of each listed kind, costliest first.
    pub members: [Vec<Listed>; Kind::LISTED],
    /// The members of [`Kind::Call`].
    pub calls: Vec<Call>,
    /// The tables that have a cell, but for the call tree's.
    pub tables: Vec<CrossTable>,
    /// A column in those is `1 << time_shift` of the finest.
    pub time_shift: u32,
    /// When and where everything happened.
    pub heat: HeatMap,
    /// The same by listed kind and position. A lane's map has only row 0.
    pub heat_of: [Vec<HeatMap>; Kind::LISTED],
    /// Whether the whole map and those of lanes have only the bytes of an input's own heat map.
    pub has_activity: bool,
    /// Whether any map shows counters, spread evenly from a file's first transfer to its last.
    pub is_spread: bool,
    /// For each listed file, a sample of its reads and writes.
    pub transfers: Vec<TransferSample>,
    /// For each listed file, the rank that spent most time on it, and that time, if those are known.
    pub slowest_lanes: Vec<Option<(Lane, u64)>>,
    /// The call paths.
    pub tree: CallTree,
    /// The most bytes in each bucket of sizes but the last, which has no limit.
    pub size_limits: Vec<u64>,
    /// The rows of the heat maps.
    pub lanes: Vec<Lane>,
    /// Their columns.
    pub axes: Axes,
}

/// Builds the [`Breakdown`] of a summary, from the same inputs and the same filter.
pub struct BreakdownBuilder<'a> {
    summary: &'a Summary,
    filter: &'a Filter,
    listing: Listing<'a>,
    sums: ThreadSums,
    tree: TreeBuilder,
    call_positions: FxHashMap<Call, u32>,
    /// The parts that need no finishing.
    found: Breakdown,
}

impl<'a> BreakdownBuilder<'a> {
    /// Prepares the pass.
    pub fn new(summary: &'a Summary, filter: &'a Filter) -> Self {
        let listing = Listing::new(summary, filter);
        let run_ends = (summary.runs.iter()).map(|row| {
            row.run
                .duration_ns
                .unwrap_or(0)
                .max(row.last_start_ns.saturating_add(1))
        });
        let end_ns = run_ends
            .max()
            .unwrap_or(0)
            .min(filter.until_ns.unwrap_or(u64::MAX));
        let axes = Axes::new(filter.since_ns.unwrap_or(0), end_ns);
        Self {
            summary,
            filter,
            sums: ThreadSums::new(axes, &listing),
            tree: TreeBuilder::default(),
            call_positions: FxHashMap::default(),
            found: Breakdown {
                slowest_lanes: vec![None; listing.members[Kind::File as usize].len()],
                size_limits: sizes::limits(summary).to_vec(),
                lanes: listing.lanes.keys().copied().collect(),
                axes,
                ..Breakdown::default()
            },
            listing,
        }
    }

    /// Adds the summary's input number `input`. `progress` is called as by
    /// [`Summarizer::add`](crate::Summarizer::add). Damaged blocks are passed over: the summary has
    /// their gaps.
    pub fn add(&mut self, input: usize, source: &dyn Source, progress: &(dyn Fn(u64) + Sync)) {
        let catalog = source.catalog();
        let counted = counted_calls()
            .filter(|_| source.counters().len() + source.library_counters().len() > 0);
        let calls = catalog.calls.iter().cloned().chain(counted);
        let calls = calls.map(|call| self.call_position(call)).collect();
        let positions = &Positions::new(input, catalog, &self.listing, self.found.axes, calls);
        let selection = &Selection::new(self.filter, catalog);
        let is_tallied = !source.call_tallies().is_empty() && !selection.looks_at_times();
        let scope = if is_tallied {
            Scope::Times
        } else {
            Scope::Everything
        };
        let (mut sums, mut paths) = self.sum_events(source, selection, positions, scope, progress);

        let mut adder = Adder {
            source,
            selection,
            positions,
            sums: &mut sums,
        };
        let has_activity = !source.activity().is_empty()
            && source.blocks().is_empty()
            && !self.filter.looks_at_events();
        self.found.is_spread |= adder.counters(scope, has_activity);
        adder.library_counters();
        if has_activity {
            self.found.has_activity = true;
            adder.activity();
        }
        if is_tallied {
            adder.tallies();
        }
        if self.summary.runs[input]
            .totals
            .sampled
            .is_some_and(|it| it.ns() > 0)
        {
            adder.samples();
        }
        self.note_balances(input, source, selection, positions);

        // Paths are in the terms of this input until they have nodes.
        paths.take_from(&mut sums);
        let nodes = self.tree.add(catalog, paths.iter(), &self.listing);
        (sums.tables.iter_mut())
            .for_each(|table| table.rename_paths(|path| nodes.get(&path).copied()));
        self.sums.merge(sums);
    }

    fn call_position(&mut self, call: Call) -> u32 {
        let calls = &mut self.found.calls;
        *self.call_positions.entry(call).or_insert_with_key(|call| {
            if calls.len() == MAX_CALLS {
                return UNLISTED;
            }
            calls.push(call.clone());
            calls.len() as u32 - 1
        })
    }

    fn sum_events(
        &self,
        source: &dyn Source,
        selection: &Selection<'_>,
        positions: &Positions<'_>,
        scope: Scope,
        progress: &(dyn Fn(u64) + Sync),
    ) -> (ThreadSums, PathCosts) {
        let (blocks, attribution) = (source.blocks(), Attribution::of(source));
        // Counters know no times.
        let counts_sizes = !source.counters().is_empty() && !selection.looks_at_times();
        let size_limits = (!counts_sizes).then_some(&self.found.size_limits[..]);
        let (next, paths) = (AtomicUsize::new(0), Mutex::new(PathCosts::default()));
        let work = |_| {
            let mut sums = ThreadSums::new(self.found.axes, &self.listing);
            let (mut batches, mut events) = (Batches::new(scope), Vec::new());
            let mut indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            while let Some(index) = indices.next().filter(|&index| index < blocks.len()) {
                if selection.keeps_block(&blocks[index])
                    && source.read_block(index, &mut events).is_ok()
                {
                    for event in events.iter().filter(|it| selection.keeps_event(it)) {
                        let (entry, transfer) = positions.entry(event, &attribution, size_limits);
                        let sampler = sums.samplers.get_mut(entry.members[Kind::File] as usize);
                        if let Some((sampler, transfer)) = sampler.zip(transfer) {
                            sampler.add(transfer);
                        }
                        batches.add(
                            &mut sums,
                            entry,
                            (event.start_ns, event.duration_ns.unwrap_or(0)),
                        );
                    }
                }
                lock(&paths).take_from(&mut sums);
                progress(blocks[index].events);
            }
            batches.finish(&mut sums);
            sums
        };
        let threads = rayon::current_num_threads()
            .min(MAX_THREADS)
            .min(blocks.len())
            .max(1);
        let merged = (0..threads)
            .into_par_iter()
            .map(work)
            .reduce_with(|mut all, more| {
                all.merge(more);
                all
            });
        (
            merged.expect("there is at least one thread"),
            into_inner(paths),
        )
    }

    /// Counters that sum a file over all ranks still name the slowest.
    fn note_balances(
        &mut self,
        input: usize,
        source: &dyn Source,
        selection: &Selection<'_>,
        positions: &Positions<'_>,
    ) {
        let outermost = source.counters().iter().filter(|it| !it.beneath_mpiio);
        for file in outermost.filter(|it| selection.keeps_counters(it) == Some(true)) {
            let position = positions.members(None, Some(file.path))[Kind::File];
            if let Some(known) = self.found.slowest_lanes.get_mut(position as usize)
                && let Some(slowest) = file.balance.map(|it| it.slowest)
                && known.is_none_or(|(_, ns)| ns < slowest.duration_ns)
            {
                let kind = LaneKind::Rank(slowest.rank);
                *known = Some((Lane { input, kind }, slowest.duration_ns));
            }
        }
    }

    /// For each file whose calls are all in the table of files by lanes.
    fn find_slowest_lanes(&mut self) {
        let files = &self.listing.members[Kind::File as usize];
        let lanes = &self.listing.members[Kind::Lane as usize];
        let mut seen = vec![(0, None); files.len()];
        let tables = self
            .sums
            .tables
            .iter()
            .filter(|it| it.kinds == [Kind::File, Kind::Lane]);
        for (&([file, lane], _), cost) in tables.flat_map(Table::cells) {
            let (calls, slowest) = &mut seen[file as usize];
            *calls = cost.calls.saturating_add(*calls);
            let lane = self.found.lanes[lanes[lane as usize].row];
            if matches!(lane.kind, LaneKind::Rank(_)) {
                *slowest = Some((cost.whole_ns(), lane)).max(*slowest);
            }
        }
        for ((file, (calls, slowest)), known) in
            files.iter().zip(seen).zip(&mut self.found.slowest_lanes)
        {
            if let Some((ns, lane)) = slowest.filter(|_| calls == file.totals.calls) {
                *known = Some((lane, ns));
            }
        }
    }

    /// The detail of everything added.
    pub fn finish(mut self) -> Breakdown {
        self.find_slowest_lanes();
        let (tree, leaves) = self.tree.finish(&self.listing);
        let mut tables = self.sums.tables;
        (tables.iter_mut()).for_each(|it| it.rename_paths(|[node, _]| leaves.get(&node).copied()));
        tables.retain(|table| table.len() > 0);
        // The totals of a selection come first, and are never cut.
        tables.sort_by_key(|table| !table.kinds.contains(&Kind::All));
        let first_cut = tables.partition_point(|table| table.kinds.contains(&Kind::All));
        let needs = Vec::from_iter(tables[first_cut..].iter().map(|it| it.len() as u64));
        for (table, cells) in tables[first_cut..]
            .iter_mut()
            .zip(budget::share_evenly(MAX_CELLS, &needs))
        {
            table.cut_to(cells);
        }
        let time_shift = tables.iter().map(|it| it.time_shift).max().unwrap_or(0);
        tables
            .iter_mut()
            .for_each(|table| table.coarsen_to(time_shift));
        Breakdown {
            members: self.listing.members,
            tables: tables.into_iter().map(Table::finish).collect(),
            time_shift,
            heat: self.sums.heat.finish(),
            heat_of: (self.sums.heat_of).map(|grids| grids.into_iter().map(Grid::finish).collect()),
            transfers: self
                .sums
                .samplers
                .into_iter()
                .map(Sampler::finish)
                .collect(),
            tree,
            ..self.found
        }
    }
}
