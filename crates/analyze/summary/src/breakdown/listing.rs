//! Chooses the sites and files that get views of their own.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, StackId};

use super::UNLISTED;
use crate::{Site, Summary, Totals};

const MAX_SITES: usize = 500;
const MAX_FILES: usize = 2000;

pub(super) struct Listing<'a> {
    /// Positions in the summary's tables, with their totals.
    pub(super) sites: Vec<(usize, &'a Totals)>,
    pub(super) files: Vec<(usize, &'a Totals)>,
    pub(super) whole: &'a Totals,
    site_positions: FxHashMap<Site, u16>,
    file_positions: FxHashMap<&'a [u8], u16>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(summary: &'a Summary) -> Self {
        let sites = leading(
            summary.sites.iter().map(|row| &row.totals).collect(),
            MAX_SITES,
        );
        let files = leading(
            summary.files.iter().map(|row| &row.totals).collect(),
            MAX_FILES,
        );
        let site_keys = sites
            .iter()
            .map(|&(row, _)| summary.sites[row].site.identity());
        let file_keys = files.iter().map(|&(row, _)| &*summary.files[row].path);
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
        let position = |path: &Vec<u8>| self.file_positions.get(&path[..]).copied();
        catalog
            .paths
            .iter()
            .map(|path| position(path).unwrap_or(UNLISTED))
            .collect()
    }
}

/// The first `limit` rows by time, taking turns with the first by bytes and by calls, so that a
/// table sorted by any of the three starts as the whole one would.
fn leading(rows: Vec<&Totals>, limit: usize) -> Vec<(usize, &Totals)> {
    let mut best_place: Vec<_> = (0..rows.len()).collect();
    let measures: [fn(&Totals) -> u64; 2] = [Totals::bytes, |totals| totals.calls];
    for measure in measures {
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by_key(|&row| Reverse(measure(rows[row])));
        for (place, row) in order.into_iter().enumerate() {
            best_place[row] = best_place[row].min(place);
        }
    }
    let mut chosen: Vec<_> = rows.into_iter().enumerate().collect();
    chosen.sort_by_key(|&(row, _)| best_place[row]);
    chosen.truncate(limit);
    chosen.sort_by_key(|&(row, _)| row);
    chosen
}
