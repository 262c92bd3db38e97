//! `spans --json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use wakeline_instrumentation::{Absence, Rounds, SpanNode, SpanRow, SpanSummary};

use super::parts::{Accounting, Gap, list, names};
use crate::object;

fn sums(row: &SpanRow, count: u64, unfinished: u64, total_ns: Option<u64>) -> impl Serialize {
    object!(Sums {
        name: &row.name,
        clock: &row.clock,
        count,
        unfinished,
        total_ns,
    })
}

fn row(row: &SpanRow) -> impl Serialize {
    let times = &row.times;
    object!(Row {
        #[serde(flatten)]
        sums: sums(row, times.count, times.unfinished, times.total_ns),
        self_ns: times.self_ns,
        mean_ns: times.mean_ns,
        median_ns: times.median_ns,
        p99_ns: times.p99_ns,
        min_ns: times.min_ns,
        max_ns: times.max_ns,
        exact: times.exact,
    })
}

fn node(node: &SpanNode, rows: &[SpanRow]) -> impl Serialize {
    object!(Node {
        depth: node.depth,
        #[serde(flatten)]
        sums: sums(&rows[node.row], node.count, node.unfinished, node.total_ns),
        self_ns: node.self_ns,
        mean_ns: node.mean_ns,
        max_ns: node.max_ns,
    })
}

/// The names that some ranks lack.
pub(super) fn absences(all: &[Absence]) -> impl Serialize {
    Vec::from_iter(all.iter().map(|it| {
        object!(Missing {
            name: &it.name,
            ranks: &it.ranks,
        })
    }))
}

/// Written a row at a time, as there can be millions.
struct RoundList<'a>(&'a Rounds, &'a [SpanRow]);

impl Serialize for RoundList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(rounds, rows) = self;
        serializer.collect_seq(rounds.rows().map(|row| {
            let cells = || rounds.columns().iter().map(|it| &rows[*it]).zip(&row.cells);
            let missing = cells().filter(|(_, cell)| cell.is_missing());
            let spans = cells().map(|(name, it)| sums(name, it.count, it.unfinished, it.total_ns));
            object!(Round {
                round: row.round,
                rank: row.rank,
                pid: row.pid,
                spans: Vec::from_iter(spans),
                missing: Vec::from_iter(missing.map(|(row, _)| &row.name)),
            })
        }))
    }
}

/// Writes span statistics as one JSON object.
pub fn write_spans_json(out: &mut dyn Write, summary: &SpanSummary) -> io::Result<()> {
    let rows = &summary.spans;
    let nodes = summary
        .tree
        .as_ref()
        .map(|tree| tree.iter().map(|it| node(it, rows)));
    let document = object!(Document {
        schema: super::SCHEMA,
        inputs: names(&summary.inputs),
        spans: Vec::from_iter(rows.iter().map(row)),
        tree: nodes.map(Vec::from_iter),
        rounds: summary.rounds.as_ref().map(|it| RoundList(it, rows)),
        skipped_rounds: &summary.skipped_rounds,
        missing_ranks: &summary.missing_ranks,
        missing_rounds: summary.rounds.as_ref().map(Rounds::missing),
        missing: absences(&summary.absences),
        torn: summary.dropped("torn"),
        other_versions: summary.dropped("other_version"),
        accounting: Accounting::from(&summary.accounting),
        gaps: list::<_, Gap>(&summary.gaps),
    });
    super::write_document(out, &document)
}
