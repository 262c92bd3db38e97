//! An entry of `jobs --json`.

use serde::Serialize;
use wakeline_summary::JobRow;

use super::findings::Finding;
use super::parts::{JudgedRun, Name};

#[derive(Serialize)]
struct Job<'a> {
    input: Name<'a>,
    #[serde(flatten)]
    run: JudgedRun<'a>,
    io_share: Option<f64>,
    bytes_read: Option<u64>,
    bytes_written: Option<u64>,
    bytes_per_second: Option<f64>,
    finding: Option<Finding<'a>>,
    gaps: Vec<&'a str>,
    error: Option<&'a str>,
}

pub(crate) fn encode(row: &JobRow) -> String {
    super::encode(&Job {
        input: Name(&row.run.name),
        run: (&row.run).into(),
        io_share: row.run.io_share(),
        bytes_read: row.bytes().map(|it| it[0]),
        bytes_written: row.bytes().map(|it| it[1]),
        bytes_per_second: row.run.bytes_per_second(),
        finding: row.finding.as_ref().map(Finding::from),
        gaps: row.gaps.iter().map(|it| &*it.gap.reason).collect(),
        error: row.damage().map(|it| &*it.gap.detail),
    })
}
