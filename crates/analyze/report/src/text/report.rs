//! The order of a report's parts.

use std::io::{self, Write};

use wakeline_summary::Summary;

use super::page::{Page, TextStyle};
use super::{findings, gaps, layers, left_out, overview, ranks, sites, span_io, tables};

/// Writes the report for people, quoting source lines where the files are at hand.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_report(out: &mut dyn Write, summary: &Summary, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    findings::section(page, summary)?;
    overview::runs(page, &summary.runs)?;
    overview::totals(page, summary)?;
    if summary.totals.calls > 0 {
        sites::unfinished(page, summary)?;
        sites::by_time(page, summary)?;
        span_io::table(page, summary)?;
        tables::files(page, summary)?;
        ranks::sharing(page, summary)?;
        ranks::by_time(page, summary)?;
        tables::operations(page, summary)?;
    } else {
        span_io::table(page, summary)?;
    }
    layers::layers(page, summary)?;
    layers::objects(page, summary)?;
    left_out::table(page, summary)?;
    tables::processes(page, summary)?;
    gaps::section(page, &summary.gaps, &summary.runs, &summary.accounting)
}
