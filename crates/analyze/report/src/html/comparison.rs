//! All the data of the page of `diff`.

use serde::Serialize;
use wakeline_summary::{
    Breakdown, Change, Compared, Cost, Diff, Kind, LayerRow, Measure, ObjectRow, Summary, Verdict,
};

use super::document::{Invocation, Timeline};
use super::findings::{self, Finding, Places};
use super::members::{Names, file_names, site_names};
use super::opening::{Gaps, Opening};
use super::packing::{self, Packed};
use super::texts::{Text, Texts};
use super::tree::Tree;
use crate::text::phrases;
use crate::units;

const MAX_SITES: usize = 1000;
const MAX_FILES: usize = 2000;
const MAX_OBJECTS: usize = 500;

/// Its verdict, the measure that decided that, and its cost in each run that has it.
type Changed = (&'static str, Option<&'static str>, [Option<Packed>; 2]);

#[derive(Serialize)]
struct Listing {
    total: usize,
    /// In the order of the [`Diff`].
    rows: Vec<(Names, Changed)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Side {
    opening: Opening,
    /// Those that the other run lacks.
    findings: Vec<Finding>,
    timeline: Timeline,
    tree: Tree,
    /// A table of this run's own files by leaves, and the page's position for each of those files.
    paths_by_file: Packed,
    files: Vec<Option<usize>>,
    gaps: Gaps,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Comparison {
    words: Vec<(&'static str, Text)>,
    sides: [Side; 2],
    totals: Changed,
    /// Page faults and libraries count only if both runs sampled them.
    counts_samples: bool,
    why_no_sites: Option<String>,
    site: Listing,
    file: Listing,
    layer: Listing,
    object: Listing,
    texts: Texts,
}

fn changed(change: &Change, is_present: [bool; 2]) -> Changed {
    let verdict = match change.verdict() {
        Verdict::Better => "better",
        Verdict::Worse => "worse",
        Verdict::Same => "same",
    };
    let totals = [&change.before, &change.after];
    (
        verdict,
        change.deciding_measure().map(Measure::name),
        [0, 1].map(|side| is_present[side].then(|| packing::cost(Cost::from(totals[side])))),
    )
}

impl Listing {
    fn new<Row>(
        total: usize,
        rows: impl Iterator<Item = Compared<Row>>,
        mut names: impl FnMut(&Compared<Row>) -> Names,
    ) -> Self {
        let rows = rows.map(|row| {
            let is_present = [row.before.is_some(), row.after.is_some()];
            (names(&row), changed(&row.change, is_present))
        });
        Self {
            total,
            rows: rows.collect(),
        }
    }
}

/// `before → after`, or one of them if they are alike or the other is absent.
fn fact<Row: Copy>(row: &Compared<Row>, of: impl Fn(Row) -> Option<String>) -> String {
    let mut both = Vec::from_iter([row.before, row.after].into_iter().filter_map(|it| of(it?)));
    both.dedup();
    both.join(" → ")
}

fn layer_names(row: &Compared<&LayerRow>, texts: &mut Texts) -> Names {
    let asked = fact(row, |it| {
        Some(format!("{} of asked", units::ratio(it.amplification()?)))
    });
    let name = texts.add(row.latest().layer.name());
    [name, texts.add(asked), texts.add(""), name]
}

fn object_names(row: &Compared<&ObjectRow>, texts: &mut Texts) -> Names {
    let latest = row.latest();
    let layout = fact(row, |it| Some(phrases::object_facts(it)));
    let name = texts.name(latest.object.name.as_bytes());
    let detail = texts.add(format!("{} {layout}", latest.object.layer.name()));
    [name, detail, texts.name(&latest.path), name]
}

impl Comparison {
    pub(super) fn new(
        diff: &Diff<'_>,
        breakdowns: [&Breakdown; 2],
        invocation: &Invocation,
    ) -> Self {
        let mut texts = Texts::default();
        let sites = || diff.sites.iter().take(MAX_SITES);
        let files = || diff.files.iter().take(MAX_FILES);
        let summaries = [diff.before, diff.after];
        let sides = [0, 1].map(|side| {
            let places = Places {
                sites: sites()
                    .map(|it| Some(&[it.before, it.after][side]?.site))
                    .collect(),
                files: files()
                    .map(|it| it.latest().path.to_vec())
                    .zip(0..)
                    .collect(),
            };
            let findings = [&diff.resolved, &diff.introduced][side];
            let findings = findings::list(
                findings.iter().copied(),
                summaries[side],
                &places,
                &mut texts,
            );
            Side::new(
                summaries[side],
                breakdowns[side],
                findings,
                &places,
                &mut texts,
            )
        });
        let site = Listing::new(diff.sites.len(), sites().copied(), |it| {
            site_names(it.latest(), &mut texts)
        });
        let file = Listing::new(diff.files.len(), files(), |it| {
            file_names(it.latest().path, &it.latest().totals, &mut texts)
        });
        let layer = Listing::new(diff.layers.len(), diff.layers.iter().copied(), |it| {
            layer_names(it, &mut texts)
        });
        let objects = diff.objects.iter().take(MAX_OBJECTS).copied();
        let object = Listing::new(diff.objects.len(), objects, |it| {
            object_names(it, &mut texts)
        });
        let without_sites = summaries
            .into_iter()
            .find(|it| it.sites.is_empty() && it.totals.calls > 0);
        Self {
            words: invocation.words(&mut texts),
            sides,
            totals: changed(&diff.totals(), [true; 2]),
            counts_samples: summaries.iter().all(|it| it.totals.sampled.is_some()),
            why_no_sites: without_sites.map(|it| phrases::why_no_sites(it).into()),
            site,
            file,
            layer,
            object,
            texts,
        }
    }
}

impl Side {
    fn new(
        summary: &Summary,
        breakdown: &Breakdown,
        findings: Vec<Finding>,
        places: &Places<'_>,
        texts: &mut Texts,
    ) -> Self {
        let rows = |kind: Kind| breakdown.members[kind as usize].iter().map(|it| it.row);
        let sites =
            Vec::from_iter(rows(Kind::Site).map(|row| places.site(&summary.sites[row].site)));
        let by_file = breakdown
            .tables
            .iter()
            .find(|it| it.kinds == [Kind::File, Kind::Path]);
        Self {
            opening: Opening::new(summary),
            findings,
            timeline: Timeline::new(breakdown),
            tree: Tree::new(
                &breakdown.tree,
                |site| Some(sites[site as usize]? as u32),
                texts,
            ),
            paths_by_file: by_file.map(packing::table).unwrap_or_default(),
            files: rows(Kind::File)
                .map(|row| places.files.get(summary.files.row(row).path).copied())
                .collect(),
            gaps: Gaps::new(summary, true, texts),
        }
    }
}
