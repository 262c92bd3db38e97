//! The order of a report's parts.

use std::io::{self, Write};

use wakeline_summary::Summary;

use super::page::{ALERT, LABEL_WIDTH, Page, TextStyle, label};
use super::{
    file_setup, findings, gaps, layers, left_out, overview, ranks, sites, span_io, span_time,
    storage, tables, verdict,
};

/// Writes the report for people, quoting source lines where the files are at hand.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_report(out: &mut dyn Write, summary: &Summary, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    opening(page, summary)?;
    overview::runs(page, summary)?;
    overview::totals(page, summary)?;
    if summary.totals.calls > 0 || !summary.sites.is_empty() {
        sites::unfinished(page, summary)?;
        sites::by_time(page, summary)?;
        span_io::table(page, summary)?;
        span_time::tables(page, summary)?;
        tables::files(page, summary)?;
        storage::mounts(page, summary)?;
        storage::slowest(page, summary)?;
        storage::errors(page, summary)?;
        ranks::sharing(page, summary)?;
        ranks::by_time(page, summary)?;
        tables::operations(page, summary)?;
    } else {
        span_io::table(page, summary)?;
        span_time::tables(page, summary)?;
    }
    if layers::are_of_interest(summary) {
        layers::layers(page, summary)?;
    }
    layers::objects(page, summary)?;
    file_setup::section(page, summary, false)?;
    left_out::table(page, summary)?;
    tables::programs(page, summary)?;
    tables::processes(page, summary)?;
    gaps::section(page, &summary.gaps, &summary.runs, &summary.accounting)
}

/// The storage's failures, and then the findings or what is said in their place.
fn opening(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let room = page.room(LABEL_WIDTH + 3);
    for (position, (what, place)) in verdict::failures(summary, room).iter().enumerate() {
        page.field(if position == 0 { "Errors" } else { "" }, what)?;
        place
            .iter()
            .try_for_each(|place| page.line(&label(""), ALERT, place))?;
    }
    let Some(judgement) = verdict::judgement(summary) else {
        return Ok(());
    };
    if !summary.findings.is_empty() {
        page.line("", ALERT, &format!("Findings: {judgement}"))?;
        return findings::section(page, summary);
    }
    page.field("Verdict", &judgement)?;
    verdict::grounds(summary, room).map_or(Ok(()), |grounds| page.field("", &grounds))
}
