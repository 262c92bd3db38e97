//! Runs the second pass over a summary's inputs.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Event, Op, ProcessId, Source};

use super::call_tree::TreeBuilder;
use super::heat::{Axes, HeatEntry, HeatMap};
use super::listing::Listing;
use super::sample::{SampledTransfer, Sampler};
use super::sums::{Entry, FacetSums, PathKey, ThreadSums};
use super::{Breakdown, Cost, Lane, Pair, UNLISTED, counted, lanes, listed, sizes};
use crate::filter::Selection;
use crate::{Attribution, Filter, Summary, Totals};

/// Each thread has a sums of its own.
const MAX_THREADS: usize = 4;
const MAX_PAIRS: usize = 10_000;

/// Builds the [`Breakdown`] of a summary, from the same inputs and the same filter.
pub struct BreakdownBuilder<'a> {
    summary: &'a Summary,
    filter: &'a Filter,
    listing: Listing<'a>,
    lanes: BTreeMap<Lane, u32>,
    axes: Axes,
    /// Empty, for threads to copy.
    blank: ThreadSums,
    sums: ThreadSums,
    pairs: FxHashMap<(u16, u16), Cost>,
    tree: TreeBuilder,
}

impl<'a> BreakdownBuilder<'a> {
    /// Prepares the pass.
    pub fn new(summary: &'a Summary, filter: &'a Filter) -> Self {
        let (listing, lanes) = (Listing::new(summary), lanes::number(summary));
        let run_ends = summary
            .runs
            .iter()
            .map(|row| row.run.duration_ns.unwrap_or(0).max(row.last_start_ns));
        let end_ns = run_ends
            .max()
            .unwrap_or(0)
            .min(filter.until_ns.unwrap_or(u64::MAX));
        let start_ns = filter.since_ns.unwrap_or(0);
        let axes = Axes {
            start_ns,
            column_ns: end_ns.saturating_sub(start_ns) / u64::from(HeatMap::COLUMNS) + 1,
            lanes: lanes.len().max(1) as u32,
        };
        let blank = ThreadSums::new(axes, &listing);
        Self {
            summary,
            filter,
            listing,
            lanes,
            axes,
            sums: blank.clone(),
            blank,
            pairs: FxHashMap::default(),
            tree: TreeBuilder::default(),
        }
    }

    /// Adds the summary's input number `input`. `progress` is called as by
    /// [`summarize`](crate::summarize). Damaged blocks are passed over: the summary has their gaps.
    pub fn add(&mut self, input: usize, source: &dyn Source, progress: &(dyn Fn(u64) + Sync)) {
        let (catalog, blocks) = (source.catalog(), source.blocks());
        let selection = Selection::new(self.filter, catalog);
        let lane = |process| self.lanes.get(&Lane::of(input, process)).copied();
        // Counters know no times.
        let is_windowed = self.filter.since_ns.is_some() || self.filter.until_ns.is_some();
        let counts_sizes = !source.counters().is_empty() && !is_windowed;
        let positions = Positions {
            catalog,
            start_ns: self.axes.start_ns,
            lanes: catalog.processes.iter().map(lane).collect(),
            sites: self.listing.of_stacks(catalog),
            files: self.listing.of_paths(catalog),
            attribution: Attribution::of(source),
            size_limits: (!counts_sizes).then(|| sizes::limits(self.summary)),
        };
        let next = AtomicUsize::new(0);
        let work = |_| {
            let (mut sums, mut events) = (self.blank.clone(), Vec::new());
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(block) = blocks.get(index) else {
                    return sums;
                };
                if selection.keeps_block(block) && source.read_block(index, &mut events).is_ok() {
                    let selected = events.iter().filter(|event| selection.keeps_event(event));
                    selected
                        .filter_map(|event| positions.entry(event))
                        .for_each(|entry| sums.add(&entry));
                }
                progress(block.events);
            }
        };
        let threads = rayon::current_num_threads()
            .min(MAX_THREADS)
            .min(blocks.len());
        let all_sums: Vec<_> = (0..threads).into_par_iter().map(work).collect();
        let mut paths = Vec::with_capacity(all_sums.iter().map(|it| it.paths.len()).sum());
        for mut sums in all_sums {
            paths.extend(std::mem::take(&mut sums.paths));
            self.sums.merge(sums);
        }
        self.add_paths(&positions, paths);

        if counts_sizes {
            let kept = source
                .counters()
                .iter()
                .filter(|it| selection.keeps_counters(it) == Some(true));
            let kept: Vec<_> = kept
                .map(|it| (it, positions.files[it.path.index()]))
                .collect();
            counted::add_sizes(&mut self.sums, source.counters(), &kept);
        }
        if blocks.is_empty() && !self.filter.looks_at_events() {
            let lane_of = |process: ProcessId| positions.lanes[process.index()];
            counted::add_activity(&mut self.sums, source.activity(), lane_of);
        }
    }

    fn add_paths(&mut self, positions: &Positions<'_>, mut paths: Vec<(PathKey, Cost)>) {
        paths.sort_unstable_by_key(|&(key, _)| key);
        (self.tree).add(positions.catalog, &positions.sites, &paths, &self.listing);
        for (key, cost) in paths {
            if let Some(pair) = listed(positions.sites[key.stack.index()]).zip(listed(key.file)) {
                self.pairs.entry(pair).or_default().add(&cost);
            }
        }
    }

    /// The detail of everything added.
    pub fn finish(self) -> Breakdown {
        let facets = |rows: &[(usize, Totals)], all_sums: Vec<FacetSums>| {
            let rows = rows.iter().map(|&(row, _)| row);
            rows.zip(all_sums.into_iter().map(FacetSums::finish))
                .collect()
        };
        Breakdown {
            all: self.sums.all.finish(),
            sites: facets(&self.listing.sites, self.sums.sites),
            files: facets(&self.listing.files, self.sums.files),
            transfers: self
                .sums
                .samplers
                .into_iter()
                .map(Sampler::finish)
                .collect(),
            pairs: leading_pairs(self.pairs, &self.listing),
            tree: self.tree.finish(&self.listing),
            size_limits: sizes::limits(self.summary).to_vec(),
            lanes: self.lanes.into_keys().collect(),
            start_ns: self.axes.start_ns,
            column_ns: self.axes.column_ns,
        }
    }
}

fn leading_pairs(costs: FxHashMap<(u16, u16), Cost>, listing: &Listing<'_>) -> Vec<Pair> {
    let weighed = |((site, file), cost): ((u16, u16), Cost)| {
        let of_site = cost.share_of(&listing.sites[usize::from(site)].1);
        let of_file = cost.share_of(&listing.files[usize::from(file)].1);
        (of_site.max(of_file), Pair { site, file, cost })
    };
    let mut pairs: Vec<_> = costs.into_iter().map(weighed).collect();
    pairs.sort_unstable_by(|(a, first), (b, second)| {
        b.total_cmp(a)
            .then((first.site, first.file).cmp(&(second.site, second.file)))
    });
    pairs
        .into_iter()
        .take(MAX_PAIRS)
        .map(|(_, pair)| pair)
        .collect()
}

/// What one input's ids stand for.
struct Positions<'a> {
    catalog: &'a Catalog,
    start_ns: u64,
    lanes: Vec<Option<u32>>,
    sites: Vec<u16>,
    files: Vec<u16>,
    attribution: Attribution<'a>,
    /// `None` if the sizes come from counters.
    size_limits: Option<&'static [u64]>,
}

impl Positions<'_> {
    /// `None` for a process that the summary did not see, as when a running job has gone on.
    fn entry(&self, event: &Event) -> Option<Entry> {
        let lane = self.lanes[event.process.index()]?;
        let call = &self.catalog.calls[event.call.index()];
        let cost = self.attribution.cost(event);
        let is_write =
            (self.attribution.is_counted_transfer(event)).then_some(call.op == Op::Write);
        let bytes = cost.bytes();
        let site = event
            .stack
            .map_or(UNLISTED, |stack| self.sites[stack.index()]);
        let transfer = |(is_write, offset)| SampledTransfer {
            start_ns: event.start_ns,
            offset,
            bytes,
            is_write,
            lane,
            site: listed(site),
        };
        let file = self.files[event.path.index()];
        Some(Entry {
            site,
            file,
            path: event.stack.map(|stack| PathKey {
                stack,
                call: event.call,
                file,
            }),
            cost,
            heat: HeatEntry {
                lane,
                start_ns: event.start_ns.saturating_sub(self.start_ns),
                length_ns: event.duration_ns.unwrap_or(0),
                duration_ns: cost.duration_ns,
                bytes,
            },
            size: is_write.zip(
                event
                    .bytes
                    .and(self.size_limits)
                    .map(|limits| limits.partition_point(|&limit| limit < bytes)),
            ),
            transfer: is_write
                .zip(event.offset)
                .filter(|_| bytes > 0)
                .map(transfer),
        })
    }
}
