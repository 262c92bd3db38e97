//! Chooses the sites, files, objects, lanes and spans that can be selected.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Catalog, Layer, Object, StackId};

use super::cost::Cost;
use super::kind::{Kind, UNLISTED};
use super::lanes::{self, Lane};
use crate::{Filter, Site, Summary, Totals};

/// The most members of each listed kind.
const LIMITS: [usize; Kind::LISTED] = [500, 2000, 500, 10_000, 500];

/// A member of a kind that takes them from the summary.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    /// Its position in the summary's table, or in [`Breakdown::lanes`](super::Breakdown::lanes).
    /// The position after the last span stands for the calls outside all spans.
    pub row: usize,
    /// Its sums. An object's are those of its own layer.
    pub totals: Totals,
}

pub(super) struct Listing<'a> {
    /// By kind, costliest first.
    pub(super) members: [Vec<Listed>; Kind::LISTED],
    pub(super) whole: Cost,
    /// Each lane's row in the heat maps, and its position.
    pub(super) lanes: BTreeMap<Lane, (u32, u32)>,
    sites: FxHashMap<Site, u32>,
    files: FxHashMap<&'a [u8], u32>,
    objects: FxHashMap<(&'a [u8], Layer, &'a str), u32>,
    spans: FxHashMap<Option<&'a str>, u32>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(summary: &'a Summary, filter: &Filter) -> Self {
        let lanes = lanes::list(summary, filter);
        // Those that a finding names must be there to be chosen, though they may cost little.
        let named = summary.findings.iter().flat_map(|it| &it.paths);
        let named = FxHashSet::from_iter(named.take(LIMITS[1] / 2).map(|path| &path[..]));
        let files = summary.files.iter().enumerate();
        let named_rows = files.filter(|(_, it)| named.contains(it.path));
        let named_rows = BTreeSet::from_iter(named_rows.map(|(row, _)| row));
        let outside = (!summary.spans.is_empty()).then_some(summary.without_span);
        let members = [
            leading(
                Kind::Site,
                || summary.sites.iter().map(|it| it.totals),
                [].into(),
            ),
            leading(
                Kind::File,
                || summary.files.iter().map(|it| it.totals),
                named_rows,
            ),
            leading(
                Kind::Object,
                || summary.objects.iter().map(|it| it.totals),
                [].into(),
            ),
            leading(Kind::Lane, || lanes.values().copied(), [].into()),
            leading(
                Kind::Span,
                || summary.spans.iter().map(|it| it.totals).chain(outside),
                [].into(),
            ),
        ];
        let rows = |kind: Kind| members[kind as usize].iter().map(|it| it.row).zip(0..);
        let lane_positions = FxHashMap::from_iter(rows(Kind::Lane));
        let lane = |(row, lane)| {
            (
                lane,
                (row as u32, *lane_positions.get(&row).unwrap_or(&UNLISTED)),
            )
        };
        let object = |row: usize| {
            let it = &summary.objects[row];
            (&it.path[..], it.object.layer, it.object.name.as_str())
        };
        let span = |row: usize| summary.spans.get(row).map(|it| it.name.as_str());
        Self {
            whole: Cost::from(&summary.totals),
            lanes: lanes.into_keys().enumerate().map(lane).collect(),
            sites: keyed(rows(Kind::Site), |row| summary.sites[row].site.identity()),
            files: keyed(rows(Kind::File), |row| summary.files.row(row).path),
            objects: keyed(rows(Kind::Object), object),
            spans: keyed(rows(Kind::Span), span),
            members,
        }
    }

    pub(super) fn get(&self, kind: Kind, position: u32) -> Option<&Listed> {
        self.members[kind as usize].get(position as usize)
    }

    pub(super) fn site(&self, catalog: &Catalog, stack: StackId) -> u32 {
        let site = catalog.site(stack).map(|it| Site::from(it).identity());
        position(site.and_then(|site| self.sites.get(&site)))
    }

    pub(super) fn file(&self, path: &[u8]) -> u32 {
        position(self.files.get(path))
    }

    pub(super) fn object(&self, catalog: &Catalog, object: &Object) -> u32 {
        let path = &catalog.paths[object.path.index()][..];
        position(
            self.objects
                .get(&(path, object.layer, object.name.as_str())),
        )
    }

    pub(super) fn span(&self, name: Option<&str>) -> u32 {
        position(self.spans.get(&name))
    }
}

fn position(found: Option<&u32>) -> u32 {
    found.copied().unwrap_or(UNLISTED)
}

fn keyed<Key: Eq + std::hash::Hash>(
    rows: impl Iterator<Item = (usize, u32)>,
    key: impl Fn(usize) -> Key,
) -> FxHashMap<Key, u32> {
    rows.map(|(row, position)| (key(row), position)).collect()
}

/// The `chosen` rows, and then the first by time, taking turns with the first by bytes and by calls,
/// so that a table sorted by any of the three starts as the whole one would.
fn leading<Rows: Iterator<Item = Totals>>(
    kind: Kind,
    rows: impl Fn() -> Rows,
    mut chosen: BTreeSet<usize>,
) -> Vec<Listed> {
    let limit = LIMITS[kind as usize];
    let measures: [fn(&Totals) -> u64; 3] = [Totals::whole_ns, Totals::bytes, |it| it.calls];
    let orders = measures.map(|measure| {
        let amounts = rows().map(|it| Reverse(measure(&it))).zip(0_usize..);
        let mut order = Vec::from_iter(amounts.filter(|(amount, _)| amount.0 > 0));
        order.sort_unstable();
        Vec::from_iter(order.into_iter().take(limit).map(|(_, row)| row))
    });
    for &row in (0..limit).flat_map(|place| orders.iter().filter_map(move |it| it.get(place))) {
        if chosen.len() < limit {
            chosen.insert(row);
        }
    }
    // A rank without calls of its own can still be looked at.
    let has_room = |row: usize| kind == Kind::Lane && row + chosen.len() < limit;
    let listed = rows()
        .enumerate()
        .filter(|(row, _)| chosen.contains(row) || has_room(*row));
    let mut listed = Vec::from_iter(listed.map(|(row, totals)| Listed { row, totals }));
    listed.sort_by_key(|it| Reverse(it.totals.cost()));
    listed
}
