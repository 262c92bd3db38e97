//! The few lines that follow a traced command's own output.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use wakeline_summary::Summary;

use super::page::{PLAIN, Page, TextStyle};
use super::{describe_gap, findings, ranks, span_io, verdict, words};
use crate::{escape, units};

const SITES: usize = 3;
const STYLE: TextStyle = TextStyle {
    width: Some(100),
    color: false,
    top: SITES,
};

/// Writes a few lines: failures, time, verdict, the costliest lines, totals, ranks, gaps, and the command that shows more.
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
    let mut lead = "wakeline: ";
    for (what, place) in verdict::failures(summary, page.room(10)) {
        page.prose(std::mem::replace(&mut lead, "  "), &what)?;
        place.map_or(Ok(()), |place| page.line("    ", PLAIN, &place))?;
    }
    for time in summary.runs.iter().filter_map(verdict::time) {
        page.prose(std::mem::replace(&mut lead, "  "), &time)?;
    }
    if totals.calls == 0 {
        page.prose(
            std::mem::replace(&mut lead, "  "),
            words::why_empty(summary),
        )?;
    }
    // With no call, only time that went elsewhere in I/O is worth a verdict.
    let is_judged = totals.calls > 0 || summary.runs.iter().any(|row| row.verdict.is_io_bound);
    if !summary.findings.is_empty() {
        if lead != "  " {
            page.prose(lead, &verdict::judgement(summary).unwrap_or_default())?;
        }
        findings::brief(page, summary)?;
    } else if let Some(judgement) = verdict::judgement(summary).filter(|_| is_judged) {
        page.prose(lead, &judgement)?;
    }
    if is_judged {
        costliest_lines(page, summary)?;
    }
    if totals.calls > 0 {
        let [read, written] = [totals.bytes_read, totals.bytes_written].map(units::bytes);
        page.prose(
            "  ",
            &format!("{}; read {read}, wrote {written}", words::calls(summary)),
        )?;
    }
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

/// Their times are parts of the run's own, however many threads worked at once.
fn costliest_lines(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let Some(run) = summary.runs.first().filter(|run| !run.lines.is_empty()) else {
        return match summary.sites.is_empty() && summary.totals.calls > 0 {
            true => page.prose("  ", words::why_no_sites(summary)),
            false => Ok(()),
        };
    };
    let run_ns = run.verdict.elapsed_ns.unwrap_or(0);
    // After the first, a line under 1% of the run is only more to read.
    let rows = &run.lines[..run
        .lines
        .partition_point(|it| it.waited_ns >= run_ns / 100)
        .max(1)];
    let cells = rows.iter().map(|row| {
        [
            units::duration(row.waited_ns),
            units::share(Some(row.waited_ns), run_ns),
            if row.calls > 0 {
                units::count(row.calls)
            } else {
                "-".to_owned()
            },
            // The count is of all the line's calls.
            format!(
                "{}{}",
                verdict::work(row.work),
                if row.is_mixed { " etc." } else { "" }
            ),
        ]
    });
    let leads = page.columns(["Time", "Of run", "Calls", "Op"], "Site", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let room = page.room(lead.chars().count());
        page.line(lead, PLAIN, &words::site(&row.site, room))?;
        // A cell's name means nothing to its author.
        if row.site.text.is_some() {
            let indent = " ".repeat(lead.chars().count());
            super::sites::quote(page, &indent, &row.site, run.run.start_unix_ns)?;
        }
    }
    if rows.iter().any(|row| row.site.lacks_debug_information()) {
        page.prose("  ", words::COMPILE_WITH_G)?;
    }
    Ok(())
}
