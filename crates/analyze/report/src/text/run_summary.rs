//! The few lines that follow a traced command's own output.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use wakeline_summary::Summary;

use super::page::{PLAIN, Page, TextStyle};
use super::{describe_gap, findings, ranks, span_io, words};
use crate::{escape, units};

const SITES: usize = 3;
const STYLE: TextStyle = TextStyle {
    width: Some(100),
    color: false,
    top: SITES,
};

/// Writes a few lines: totals, findings, ranks, the top sites, gaps, and the command that shows more.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_run_summary(
    out: &mut dyn Write,
    summary: &Summary,
    log_path: &Path,
) -> io::Result<()> {
    // One write, so that descendants that still run cannot break into a line.
    let mut text = Vec::new();
    let page = &mut Page::new(&mut text, STYLE);
    let totals = &summary.totals;
    if totals.calls == 0 {
        page.prose("wakeline: ", words::why_empty(summary))?;
    } else {
        let read = units::bytes(totals.bytes_read);
        let written = units::bytes(totals.bytes_written);
        let effort = words::effort(summary);
        page.prose(
            "wakeline: ",
            &format!("{effort}; read {read}, wrote {written}"),
        )?;
    }
    findings::brief(page, summary)?;
    if let Some(spans) = span_io::census(&summary.spans) {
        page.prose("  spans: ", &spans)?;
    }
    for job in summary.runs.iter().filter_map(ranks::job) {
        page.prose("  ", &job)?;
    }
    for waited in summary.runs.iter().filter_map(super::gaps::waiting) {
        page.prose("  waited: ", &waited)?;
    }
    if let Some(rank) = ranks::slowest(summary) {
        page.prose("  slowest: ", &rank)?;
    }
    if totals.calls > 0 {
        top_sites(page, summary)?;
    }
    if let Some(call) = summary.unfinished.first() {
        let (name, path) = (escape::prose(&call.call.name), escape::name(&call.path));
        let mut text = format!("{name} {path} by pid {}", call.pid);
        if let Some(rank) = call.rank {
            text += &format!(" of rank {rank}");
        }
        if let Some(site) = &call.site {
            text += &format!(" at {}", words::site(site, page.room(14)));
        }
        page.prose("  unfinished: ", &(text + &more(totals.unfinished - 1)))?;
    }
    for alike in summary.gaps.chunk_by(|a, b| a.gap.reason == b.gap.reason) {
        let lead = format!("  gap ({}): ", escape::prose(&alike[0].gap.reason));
        let others = more(alike.len() as u64 - 1);
        page.prose(&lead, &(describe_gap(&alike[0]) + &others))?;
    }
    let log_path = log_path.as_os_str().as_bytes();
    let dashes = if log_path.starts_with(b"-") {
        "-- "
    } else {
        ""
    };
    let command = format!("wakeline report {dashes}{}", escape::shell_word(log_path));
    page.line("  More: ", PLAIN, &command)?;
    out.write_all(&text)
}

fn more(count: u64) -> String {
    match count {
        0 => String::new(),
        _ => format!(" (and {} more)", units::count(count)),
    }
}

fn top_sites(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if summary.sites.is_empty() {
        return page.prose("  ", words::why_no_sites(summary));
    }
    let rows = &summary.sites[..summary.sites.len().min(SITES)];
    let cells = rows.iter().map(|row| {
        let ns = row.totals.measured_ns();
        [
            units::measured(ns),
            units::share(ns, summary.totals.duration_ns),
            units::count(row.totals.calls),
            // The count is of all the site's calls.
            match row.main_call_count == row.totals.calls {
                true => row.main_call.op.name().to_owned(),
                false => format!("{} etc.", row.main_call.op.name()),
            },
        ]
    });
    let leads = page.columns(["Time", "Share", "Calls", "Op"], "Site", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let room = page.room(lead.chars().count());
        page.line(lead, PLAIN, &words::site(&row.site, room))?;
    }
    if rows.iter().any(|row| row.site.lacks_debug_information()) {
        page.prose("  ", words::COMPILE_WITH_G)?;
    }
    Ok(())
}
