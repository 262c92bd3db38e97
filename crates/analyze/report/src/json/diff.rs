//! `diff --json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use wakeline_summary::{
    self as analysis, Compared, ComparedFiles, Diff, LayerRow, Measure, ObjectRow, Summary, Verdict,
};

use super::parts::{Frame, Gap, JudgedRun, Name, list, seconds};
use super::table::Columns;
use super::totals::Totals;

/// Writes a comparison as one JSON object, with every row. `exceeded` is what `--fail-over` found.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_diff_json(
    out: &mut dyn Write,
    diff: &Diff<'_>,
    exceeded: Option<&[Measure]>,
) -> io::Result<()> {
    let gaps = diff.gaps();
    let document = Document {
        schema: super::SCHEMA,
        before: diff.before.into(),
        after: diff.after.into(),
        change: diff.totals().into(),
        time: (diff.time().map(|(cause, [before, after])| CauseChange {
            cause: cause.name(),
            before_seconds: before.map(seconds),
            after_seconds: after.map(seconds),
        }))
        .into(),
        exceeded: exceeded.map(|measures| measures.iter().map(|it| it.name()).collect()),
        resolved_findings: diff.resolved.iter().map(|&it| it.into()).collect(),
        new_findings: diff.introduced.iter().map(|&it| it.into()).collect(),
        sites: diff
            .sites
            .iter()
            .map(|row| Row::new(row, |it| Place::Site(Frame::from(&it.site))))
            .collect(),
        files: &diff.files,
        layers: list(&diff.layers),
        objects: list(&diff.objects),
        gaps: list(&gaps),
    };
    super::write_document(out, &document)
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    before: Side<'a>,
    after: Side<'a>,
    #[serde(flatten)]
    change: Change,
    time: Vec<CauseChange>,
    exceeded: Option<Vec<&'static str>>,
    resolved_findings: Vec<Finding<'a>>,
    new_findings: Vec<Finding<'a>>,
    sites: Vec<Row<'a>>,
    #[serde(serialize_with = "files")]
    files: &'a ComparedFiles<'a>,
    layers: Vec<Whole<'a, LayerRow>>,
    objects: Vec<Whole<'a, ObjectRow>>,
    gaps: Vec<Gap<'a>>,
}

/// The longest list is converted as it is written.
fn files<S: Serializer>(rows: &ComparedFiles<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(|row| {
        Row::new(&row, |it| Place::File {
            path: Name(it.path),
        })
    }))
}

#[derive(Serialize)]
struct CauseChange {
    cause: &'static str,
    before_seconds: Option<f64>,
    after_seconds: Option<f64>,
}

#[derive(Serialize)]
struct Side<'a> {
    input: Option<Name<'a>>,
    run: Option<JudgedRun<'a>>,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a Summary> for Side<'a> {
    fn from(summary: &'a Summary) -> Self {
        let run = summary.runs.first();
        Self {
            input: run.map(|row| Name(&row.name)),
            run: run.map(JudgedRun::from),
            totals: summary.totals.into(),
        }
    }
}

#[derive(Serialize)]
struct Change {
    verdict: &'static str,
    seconds_percent: Option<f64>,
    calls_percent: Option<f64>,
    bytes_percent: Option<f64>,
}

impl From<analysis::Change> for Change {
    fn from(change: analysis::Change) -> Self {
        Self {
            verdict: match change.verdict() {
                Verdict::Better => "better",
                Verdict::Worse => "worse",
                Verdict::Same => "same",
            },
            seconds_percent: change.percent(Measure::Time),
            calls_percent: change.percent(Measure::Calls),
            bytes_percent: change.percent(Measure::Bytes),
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Place<'a> {
    Site(Frame<'a>),
    File { path: Name<'a> },
}

#[derive(Serialize)]
struct PlaceTotals<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(flatten)]
    totals: Totals,
}

#[derive(Serialize)]
struct Row<'a> {
    before: Option<PlaceTotals<'a>>,
    after: Option<PlaceTotals<'a>>,
    #[serde(flatten)]
    change: Change,
}

impl<'a> Row<'a> {
    fn new<T: Copy>(row: &Compared<T>, place: impl Fn(T) -> Place<'a>) -> Self {
        let side = |found: Option<T>, totals: analysis::Totals| {
            Some(PlaceTotals {
                place: place(found?),
                totals: totals.into(),
            })
        };
        Self {
            before: side(row.before, row.change.before),
            after: side(row.after, row.change.after),
            change: row.change.into(),
        }
    }
}

/// Both rows as a report has them.
#[derive(Serialize)]
#[serde(bound = "R: crate::tables::Row")]
struct Whole<'a, R> {
    before: Option<Columns<'a, R>>,
    after: Option<Columns<'a, R>>,
    #[serde(flatten)]
    change: Change,
}

impl<'a, R> From<&Compared<&'a R>> for Whole<'a, R> {
    fn from(row: &Compared<&'a R>) -> Self {
        Self {
            before: row.before.map(Columns),
            after: row.after.map(Columns),
            change: row.change.into(),
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'static str,
    seconds: f64,
    site: Option<Frame<'a>>,
    path: Option<Name<'a>>,
    advice: &'a str,
}

impl<'a> From<&'a analysis::Finding> for Finding<'a> {
    fn from(finding: &'a analysis::Finding) -> Self {
        Self {
            rule: finding.rule,
            seconds: seconds(finding.saving_ns),
            site: finding.site.as_ref().map(Frame::from),
            path: finding.paths.first().map(|path| Name(path)),
            advice: finding.advice.unwrap_or_default(),
        }
    }
}
