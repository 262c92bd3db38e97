//! The calls that are counted but are no events.

use std::collections::BTreeMap;
use std::io;

use wakeline_model::LeftOutSums;
use wakeline_summary::Summary;

use super::page::{PLAIN, Page, STRONG};
use crate::units;

/// A row for each kind of file. The JSON has the sites.
pub(super) fn table(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let mut kinds = BTreeMap::<_, LeftOutSums>::new();
    for row in summary.left_out.iter().flatten() {
        kinds.entry(row.kind).or_default().add(row.sums);
    }
    if kinds.is_empty() || summary.filtered {
        return Ok(());
    }
    page.heading(STRONG, "Counted, but left out of the totals")?;
    let cells = kinds.values().map(|sums| {
        [
            units::duration(sums.duration_ns),
            units::count(sums.calls),
            units::bytes(sums.bytes),
        ]
    });
    let leads = page.columns(["Time", "Calls", "Moved"], "Kind of file", cells)?;
    (leads.iter().zip(kinds.keys()))
        .try_for_each(|(lead, kind)| page.line(lead, PLAIN, kind.name()))
}
