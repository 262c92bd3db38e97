//! `report --json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use wakeline_summary::{
    CallRow, FileRow, FileTable, HintRow, LayerRow, ObjectRow, OperationRow, ProcessRow,
    ProgramRow, RunRow, SiteRow, StripeRow, Summary, UnfinishedCall, ViewRow,
};

use super::findings::Finding;
use super::left_out::LeftOut;
use super::parts::{Accounting, Call, Exit, Frame, Gap, JudgedRun, Name, known, list, names};
use super::ranks::{FileGroup, Rank, RankSpread, SlowRank};
use super::span_io::SpanIo;
use super::span_time::{Part, parts};
use super::storage::{Error, Mount, Slow};
use super::table::Columns;
use super::totals::Totals;

/// Writes a summary as one JSON object, with every row.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_report_json(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let report = Report {
        schema: super::SCHEMA,
        runs: list(&summary.runs),
        filtered: summary.filtered,
        totals: summary.totals.into(),
        findings: list(&summary.findings),
        unfinished: list(&summary.unfinished),
        sites: list(&summary.sites),
        without_site: summary.without_site.into(),
        files: &summary.files,
        spans: list(&summary.spans),
        without_span: summary.without_span.into(),
        time_by_span: parts(summary, |it| &it.spans),
        time_by_round: parts(summary, |it| &it.rounds),
        operations: list(&summary.operations),
        calls: list(&summary.calls),
        layers: list(&summary.layers),
        objects: list(&summary.objects),
        hints: list(&summary.hints),
        views: list(&summary.views),
        stripes: list(&summary.stripes),
        processes: list(&summary.processes),
        ranks: list(&summary.ranks),
        without_rank: summary.sharing.map(|_| summary.without_rank.into()),
        slowest_ranks: summary
            .slowest_ranks()
            .into_iter()
            .map(Into::into)
            .collect(),
        rank_spread: list(&summary.rank_spreads),
        shared_files: summary.sharing.map(|it| it.shared.into()),
        per_rank_files: summary.sharing.map(|it| it.per_rank.into()),
        errors: summary.errors.as_deref().map(list),
        mounts: summary.mounts.as_deref().map(list),
        slowest: summary.slowest.as_deref().map(list),
        programs: list(&summary.programs),
        left_out: summary.left_out.as_ref().map(|rows| list(rows)),
        accounting: list(&summary.accounting),
        gaps: list(&summary.gaps),
    };
    super::write_document(out, &report)
}

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    runs: Vec<NamedRun<'a>>,
    filtered: bool,
    totals: Totals,
    findings: Vec<Finding<'a>>,
    unfinished: Vec<Unfinished<'a>>,
    sites: Vec<Site<'a>>,
    without_site: Totals,
    #[serde(serialize_with = "files")]
    files: &'a FileTable,
    spans: Vec<SpanIo<'a>>,
    without_span: Totals,
    time_by_span: Vec<Part<'a>>,
    time_by_round: Vec<Part<'a>>,
    operations: Vec<Operation>,
    calls: Vec<CallTotals<'a>>,
    layers: Vec<Columns<'a, LayerRow>>,
    objects: Vec<Columns<'a, ObjectRow>>,
    hints: Vec<Columns<'a, HintRow>>,
    views: Vec<Columns<'a, ViewRow>>,
    stripes: Vec<Columns<'a, StripeRow>>,
    processes: Vec<Process<'a>>,
    ranks: Vec<Rank<'a>>,
    without_rank: Option<Totals>,
    slowest_ranks: Vec<SlowRank<'a>>,
    rank_spread: Vec<RankSpread>,
    shared_files: Option<FileGroup>,
    per_rank_files: Option<FileGroup>,
    errors: Option<Vec<Error<'a>>>,
    mounts: Option<Vec<Mount<'a>>>,
    slowest: Option<Vec<Slow<'a>>>,
    programs: Vec<Program<'a>>,
    left_out: Option<Vec<LeftOut<'a>>>,
    accounting: Vec<Accounting<'a>>,
    gaps: Vec<Gap<'a>>,
}

#[derive(Serialize)]
struct NamedRun<'a> {
    input: Name<'a>,
    #[serde(flatten)]
    run: JudgedRun<'a>,
}

impl<'a> From<&'a RunRow> for NamedRun<'a> {
    fn from(row: &'a RunRow) -> Self {
        Self {
            input: Name(&row.name),
            run: row.into(),
        }
    }
}

#[derive(Serialize)]
struct Unfinished<'a> {
    run: usize,
    pid: u32,
    tid: u32,
    rank: Option<u32>,
    start_ns: u64,
    #[serde(flatten)]
    call: Call<'a>,
    path: Name<'a>,
    site: Option<Frame<'a>>,
}

impl<'a> From<&'a UnfinishedCall> for Unfinished<'a> {
    fn from(row: &'a UnfinishedCall) -> Self {
        Self {
            run: row.input,
            pid: row.pid,
            tid: row.tid,
            rank: row.rank,
            start_ns: row.start_ns,
            call: Call::from(&row.call),
            path: Name(&row.path),
            site: row.site.as_deref().map(Frame::from),
        }
    }
}

#[derive(Serialize)]
struct Site<'a> {
    #[serde(flatten)]
    frame: Frame<'a>,
    #[serde(flatten)]
    totals: Totals,
    #[serde(flatten)]
    main_call: Call<'a>,
    path: Option<Name<'a>>,
    files: Option<u64>,
}

impl<'a> From<&'a SiteRow> for Site<'a> {
    fn from(row: &'a SiteRow) -> Self {
        Self {
            frame: Frame::from(&row.site),
            totals: row.totals.into(),
            main_call: Call::from(&row.main_call),
            path: row.main_path.as_deref().map(Name),
            files: row.files,
        }
    }
}

/// The longest list is converted as it is written, so that it is not in memory twice.
fn files<S: Serializer>(rows: &FileTable, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(File::from))
}

#[derive(Serialize)]
struct File<'a> {
    path: Name<'a>,
    ranks: Option<u32>,
    shared: Option<bool>,
    mount: Option<Name<'a>>,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<FileRow<'a>> for File<'a> {
    fn from(row: FileRow<'a>) -> Self {
        Self {
            path: Name(row.path),
            ranks: row.ranks,
            shared: row.is_shared(),
            mount: row.mount.map(Name),
            totals: row.totals.into(),
        }
    }
}

#[derive(Serialize)]
struct Operation {
    layer: &'static str,
    op: &'static str,
    #[serde(flatten)]
    totals: Totals,
}

impl From<&OperationRow> for Operation {
    fn from(row: &OperationRow) -> Self {
        Self {
            layer: row.layer.name(),
            op: row.op.name(),
            totals: row.totals.into(),
        }
    }
}

#[derive(Serialize)]
struct CallTotals<'a> {
    #[serde(flatten)]
    call: Call<'a>,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a CallRow> for CallTotals<'a> {
    fn from(row: &'a CallRow) -> Self {
        Self {
            call: Call::from(&row.call),
            totals: row.totals.into(),
        }
    }
}

#[derive(Serialize)]
struct Program<'a> {
    program: Option<Name<'a>>,
    processes: u64,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a ProgramRow> for Program<'a> {
    fn from(row: &'a ProgramRow) -> Self {
        Self {
            program: (!row.name.is_empty()).then_some(Name(&row.name)),
            processes: row.processes,
            totals: row.totals.into(),
        }
    }
}

#[derive(Serialize)]
struct Process<'a> {
    run: usize,
    pid: u32,
    parent_pid: Option<u32>,
    depth: usize,
    rank: Option<u32>,
    host: Option<&'a str>,
    command: Vec<Name<'a>>,
    start_ns: u64,
    end_ns: Option<u64>,
    #[serde(flatten)]
    exit: Exit,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a ProcessRow> for Process<'a> {
    fn from(row: &'a ProcessRow) -> Self {
        let process = &row.process;
        Self {
            run: row.input,
            pid: process.pid,
            parent_pid: row.parent_pid,
            depth: row.depth,
            rank: process.rank,
            host: known(&process.host),
            command: names(&process.command),
            start_ns: process.start_ns,
            end_ns: process.end_ns,
            exit: process.exit.into(),
            totals: row.totals.into(),
        }
    }
}
