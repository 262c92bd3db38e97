//! Gathers what an input is missing, and merges gaps that say the same.

use std::collections::BTreeMap;

use wakeline_model::{Catalog, Gap};

/// A gap, standing for `count` alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GapRow {
    /// The reason, and the detail of the first of them.
    pub gap: Gap,
    /// The input it belongs to.
    pub input: usize,
    /// How many were merged.
    pub count: u64,
}

/// Blocks that could not be read. Their gaps are alike if they differ in numbers only.
#[derive(Default)]
pub struct LostBlocks(BTreeMap<Gap, Lost>);

struct Lost {
    /// The lowest block and its gap, so that the result does not depend on the order of reading.
    first: (usize, Gap),
    blocks: u64,
    events: u64,
}

impl LostBlocks {
    /// Notes that a block of so many events could not be read.
    pub fn add(&mut self, block: usize, events: u64, gap: Gap) {
        let lost = self.0.entry(shape(&gap)).or_insert_with(|| Lost {
            first: (block, gap.clone()),
            blocks: 0,
            events: 0,
        });
        if block < lost.first.0 {
            lost.first = (block, gap);
        }
        lost.blocks += 1;
        lost.events = lost.events.saturating_add(events);
    }

    /// The gaps of one input: its catalog's, its lost blocks', and its dropped records'.
    pub fn all_gaps(&self, input: usize, catalog: &Catalog) -> Vec<GapRow> {
        let mut counts = BTreeMap::<Gap, u64>::new();
        for gap in catalog
            .gaps
            .iter()
            .cloned()
            .chain(unreported_drops(catalog))
        {
            *counts.entry(gap).or_default() += 1;
        }
        for lost in self.0.values() {
            let mut gap = lost.first.1.clone();
            if lost.blocks > 1 {
                gap.detail += &format!(" ({} events in all such blocks)", lost.events);
            }
            *counts.entry(gap).or_default() += lost.blocks;
        }
        let row = |(gap, count)| GapRow { gap, input, count };
        counts.into_iter().map(row).collect()
    }
}

/// A gap without its numbers.
pub(crate) fn shape(gap: &Gap) -> Gap {
    Gap::new(&gap.reason, gap.detail.replace(char::is_numeric, ""))
}

/// A drop is a gap even if the input only counted it.
fn unreported_drops(catalog: &Catalog) -> impl Iterator<Item = Gap> {
    let has_gap = |reason: &str| catalog.gaps.iter().any(|gap| gap.reason == reason);
    let is_reported = has_gap("dropped");
    let kinds = catalog.accounting.iter();
    kinds
        .filter(move |kind| !is_reported && kind.total_dropped() > 0)
        .filter(move |kind| !kind.dropped.keys().all(|cause| has_gap(cause)))
        .map(|kind| {
            let (dropped, attempted) = (kind.total_dropped(), kind.attempted());
            let name = &kind.kind;
            let detail = format!("{dropped} of {attempted} {name} records were dropped.");
            Gap::new("dropped", detail)
        })
}
