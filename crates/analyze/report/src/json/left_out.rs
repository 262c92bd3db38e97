//! The calls that are counted but are no events.

use serde::Serialize;
use wakeline_summary::LeftOutRow;

use super::parts::Frame;

#[derive(Serialize)]
pub(super) struct LeftOut<'a> {
    kind: &'static str,
    op: &'static str,
    site: Option<Frame<'a>>,
    calls: u64,
    bytes: u64,
    seconds: f64,
}

impl<'a> From<&'a LeftOutRow> for LeftOut<'a> {
    fn from(row: &'a LeftOutRow) -> Self {
        Self {
            kind: row.kind.name(),
            op: row.op.name(),
            site: row.site.as_ref().map(Frame::from),
            calls: row.sums.calls,
            bytes: row.sums.bytes,
            seconds: row.sums.duration_ns as f64 / 1e9,
        }
    }
}
