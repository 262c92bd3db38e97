//! `spans --json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use wakeline_instrumentation::{Rounds, SpanNode, SpanRow, SpanSummary};

use super::parts::{Accounting, Gap, Name, list, names};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    inputs: Vec<Name<'a>>,
    spans: Vec<Row<'a>>,
    tree: Option<Vec<Node<'a>>>,
    rounds: Option<RoundList<'a>>,
    skipped_rounds: &'a [u64],
    missing_ranks: &'a [u32],
    torn: u64,
    other_versions: u64,
    accounting: Accounting<'a>,
    gaps: Vec<Gap<'a>>,
}

#[derive(Serialize)]
struct Sums<'a> {
    name: &'a str,
    clock: Option<&'a str>,
    count: u64,
    unfinished: u64,
    total_ns: Option<u64>,
}

impl<'a> Sums<'a> {
    fn new(row: &'a SpanRow, count: u64, unfinished: u64, total_ns: Option<u64>) -> Self {
        Self {
            name: &row.name,
            clock: row.clock.as_deref(),
            count,
            unfinished,
            total_ns,
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    sums: Sums<'a>,
    self_ns: Option<u64>,
    mean_ns: Option<u64>,
    median_ns: Option<u64>,
    p99_ns: Option<u64>,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
    exact: bool,
}

impl<'a> From<&'a SpanRow> for Row<'a> {
    fn from(row: &'a SpanRow) -> Self {
        let times = &row.times;
        Self {
            sums: Sums::new(row, times.count, times.unfinished, times.total_ns),
            self_ns: times.self_ns,
            mean_ns: times.mean_ns,
            median_ns: times.median_ns,
            p99_ns: times.p99_ns,
            min_ns: times.min_ns,
            max_ns: times.max_ns,
            exact: times.exact,
        }
    }
}

#[derive(Serialize)]
struct Node<'a> {
    depth: usize,
    #[serde(flatten)]
    sums: Sums<'a>,
    self_ns: Option<u64>,
    mean_ns: Option<u64>,
    max_ns: Option<u64>,
}

impl<'a> Node<'a> {
    fn new(node: &SpanNode, rows: &'a [SpanRow]) -> Self {
        Self {
            depth: node.depth,
            sums: Sums::new(&rows[node.row], node.count, node.unfinished, node.total_ns),
            self_ns: node.self_ns,
            mean_ns: node.mean_ns,
            max_ns: node.max_ns,
        }
    }
}

#[derive(Serialize)]
struct Round<'a> {
    round: u64,
    rank: Option<u32>,
    pid: Option<u32>,
    spans: Vec<Sums<'a>>,
    missing: Vec<&'a str>,
}

/// Written a row at a time, as there can be millions.
struct RoundList<'a>(&'a Rounds, &'a [SpanRow]);

impl Serialize for RoundList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(rounds, rows) = self;
        serializer.collect_seq(rounds.rows().map(|row| {
            let cells = || rounds.columns().iter().map(|it| &rows[*it]).zip(&row.cells);
            let missing = cells().filter(|(_, cell)| cell.is_missing());
            Round {
                round: row.round,
                rank: row.rank,
                pid: row.pid,
                spans: cells()
                    .map(|(name, it)| Sums::new(name, it.count, it.unfinished, it.total_ns))
                    .collect(),
                missing: missing.map(|(row, _)| row.name.as_str()).collect(),
            }
        }))
    }
}

/// Writes span statistics as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_spans_json(out: &mut dyn Write, summary: &SpanSummary) -> io::Result<()> {
    let rows = &summary.spans;
    let nodes = |tree: &[SpanNode]| tree.iter().map(|node| Node::new(node, rows)).collect();
    let document = Document {
        schema: super::SCHEMA,
        inputs: names(&summary.inputs),
        spans: list(rows),
        tree: summary.tree.as_deref().map(nodes),
        rounds: summary.rounds.as_ref().map(|it| RoundList(it, rows)),
        skipped_rounds: &summary.skipped_rounds,
        missing_ranks: &summary.missing_ranks,
        torn: summary.dropped("torn"),
        other_versions: summary.dropped("other_version"),
        accounting: (&summary.accounting).into(),
        gaps: list(&summary.gaps),
    };
    super::write_document(out, &document)
}
