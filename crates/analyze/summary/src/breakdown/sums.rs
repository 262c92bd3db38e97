//! What one thread sums during the pass.

use rustc_hash::FxHashMap;
use wakeline_model::{CallId, StackId};

use super::heat::{Axes, Grid, HeatEntry, HeatMap};
use super::listing::Listing;
use super::sample::{SampledTransfer, Sampler};
use super::{Cost, Facet, Sizes, budget};
use crate::Totals;

const CELLS_OF_ALL: usize = 32_768;
const CELLS_OF_SITES: usize = 20_000;
const CELLS_OF_FILES: usize = 24_000;
const SAMPLED_TRANSFERS: usize = 20_000;

/// One event, with its ids turned into positions.
pub(super) struct Entry {
    pub(super) site: u16,
    pub(super) file: u16,
    /// `None` without a stack.
    pub(super) path: Option<PathKey>,
    pub(super) cost: Cost,
    pub(super) heat: HeatEntry,
    /// Whether it is a write, and its bucket, if it is a transfer whose size counts.
    pub(super) size: Option<(bool, usize)>,
    pub(super) transfer: Option<SampledTransfer>,
}

#[derive(Clone)]
pub(super) struct FacetSums {
    pub(super) grid: Grid,
    pub(super) sizes: Sizes,
}

impl FacetSums {
    fn new(axes: Axes, cells: usize) -> Self {
        Self {
            grid: Grid::new(axes, cells),
            sizes: Sizes::default(),
        }
    }

    fn add(&mut self, entry: &Entry) {
        self.grid.add(&entry.heat);
        if let Some((is_write, bucket)) = entry.size {
            self.sizes.add(is_write, bucket, 1);
        }
    }

    fn merge(&mut self, other: Self) {
        self.grid.merge(other.grid);
        self.sizes.merge(&other.sizes);
    }

    pub(super) fn finish(self) -> Facet {
        Facet {
            heat: self.grid.finish(),
            sizes: self.sizes,
        }
    }
}

/// An input's own stack and call, and a listed file's position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PathKey {
    pub(super) stack: StackId,
    pub(super) call: CallId,
    pub(super) file: u16,
}

#[derive(Clone)]
pub(super) struct ThreadSums {
    pub(super) all: FacetSums,
    pub(super) sites: Vec<FacetSums>,
    pub(super) files: Vec<FacetSums>,
    pub(super) samplers: Vec<Sampler>,
    /// Not merged, since they are in the terms of one input.
    pub(super) paths: FxHashMap<PathKey, Cost>,
}

impl ThreadSums {
    pub(super) fn new(axes: Axes, listing: &Listing<'_>) -> Self {
        let facets = |rows: &[(usize, Totals)], cells| {
            let needs: Vec<_> = rows
                .iter()
                .map(|(_, totals)| most_cells(totals, axes))
                .collect();
            let budgets = budget::share(cells, &needs).into_iter();
            budgets.map(|cells| FacetSums::new(axes, cells)).collect()
        };
        let transfers = |(_, totals): &(usize, Totals)| totals.reads.saturating_add(totals.writes);
        let needs: Vec<_> = listing.files.iter().map(transfers).collect();
        let budgets = budget::share(SAMPLED_TRANSFERS, &needs).into_iter();
        Self {
            all: FacetSums::new(axes, CELLS_OF_ALL),
            sites: facets(&listing.sites, CELLS_OF_SITES),
            files: facets(&listing.files, CELLS_OF_FILES),
            samplers: budgets.map(Sampler::new).collect(),
            paths: FxHashMap::default(),
        }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        self.all.add(entry);
        if let Some(site) = self.sites.get_mut(usize::from(entry.site)) {
            site.add(entry);
        }
        if let Some(file) = self.files.get_mut(usize::from(entry.file)) {
            file.add(entry);
            if let Some(transfer) = entry.transfer {
                self.samplers[usize::from(entry.file)].add(transfer);
            }
        }
        if let Some(key) = entry.path {
            self.paths.entry(key).or_default().add(&entry.cost);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.all.merge(other.all);
        let facets = self.sites.iter_mut().chain(&mut self.files);
        for (facet, more) in facets.zip(other.sites.into_iter().chain(other.files)) {
            facet.merge(more);
        }
        for (sampler, more) in self.samplers.iter_mut().zip(other.samplers) {
            sampler.merge(more);
        }
    }
}

/// A call touches its first and last cell, and those that it covers.
fn most_cells(totals: &Totals, axes: Axes) -> u64 {
    let touched =
        (totals.calls.saturating_mul(2)).saturating_add(totals.duration_ns / axes.column_ns);
    touched.min(u64::from(HeatMap::COLUMNS) * u64::from(axes.lanes))
}
