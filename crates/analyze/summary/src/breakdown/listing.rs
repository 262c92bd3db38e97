//! Chooses the sites and files that get views of their own.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, StackId};

use super::UNLISTED;
use crate::{Site, Summary, Totals};

const MAX_SITES: usize = 500;
const MAX_FILES: usize = 2000;

pub(super) struct Listing<'a> {
    /// Positions in the summary's tables, with their totals.
    pub(super) sites: Vec<(usize, Totals)>,
    pub(super) files: Vec<(usize, Totals)>,
    pub(super) whole: &'a Totals,
    site_positions: FxHashMap<Site, u16>,
    file_positions: FxHashMap<&'a [u8], u16>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(summary: &'a Summary) -> Self {
        let sites = leading(
            summary.sites.len(),
            |row| summary.sites[row].totals,
            MAX_SITES,
        );
        let files = leading(
            summary.files.len(),
            |row| summary.files.row(row).totals,
            MAX_FILES,
        );
        let site_keys = sites
            .iter()
            .map(|&(row, _)| summary.sites[row].site.identity());
        let file_keys = files.iter().map(|&(row, _)| summary.files.row(row).path);
        Self {
            site_positions: site_keys.zip(0..).collect(),
            file_positions: file_keys.zip(0..).collect(),
            sites,
            files,
            whole: &summary.totals,
        }
    }

    /// The position of each stack's site.
    pub(super) fn of_stacks(&self, catalog: &Catalog) -> Vec<u16> {
        let position = |stack| {
            let site = Site::from(catalog.site(StackId(stack))?);
            self.site_positions.get(&site.identity()).copied()
        };
        let stacks = 0..catalog.stacks.len() as u32;
        stacks
            .map(|stack| position(stack).unwrap_or(UNLISTED))
            .collect()
    }

    /// The position of each path.
    pub(super) fn of_paths(&self, catalog: &Catalog) -> Vec<u16> {
        let position = |path: &[u8]| self.file_positions.get(path).copied();
        catalog
            .paths
            .iter()
            .map(|path| position(path).unwrap_or(UNLISTED))
            .collect()
    }
}

/// The first `limit` rows by time, taking turns with the first by bytes and by calls, so that a
/// table sorted by any of the three starts as the whole one would.
fn leading(rows: usize, totals: impl Fn(usize) -> Totals, limit: usize) -> Vec<(usize, Totals)> {
    // A row that is not among the first by some measure has no chance.
    let mut places = Vec::from_iter((0..rows.min(limit)).map(|row| (row, row)));
    let measures: [fn(&Totals) -> u64; 2] = [Totals::bytes, |totals| totals.calls];
    for measure in measures {
        let mut order = Vec::from_iter((0..rows).map(|row| (Reverse(measure(&totals(row))), row)));
        order.sort_unstable();
        places.extend(order.iter().map(|&(_, row)| row).take(limit).enumerate());
    }
    places.sort_unstable();
    let mut chosen = BTreeSet::new();
    for (_, row) in places {
        if chosen.len() < limit {
            chosen.insert(row);
        }
    }
    chosen.into_iter().map(|row| (row, totals(row))).collect()
}
