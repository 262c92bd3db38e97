//! The parts of a report that name source lines.

use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_model::Origin;
use wakeline_summary::{Site, SiteRow, Summary};

use super::page::{ALERT, CODE, FAINT, PLAIN, Page, STRONG, keep_ends};
use super::words;
use crate::source_text::{self, SourceText};
use crate::{escape, units};

pub(super) fn unfinished(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if summary.unfinished.is_empty() {
        return Ok(());
    }
    let calls = units::counted(summary.totals.unfinished, "unfinished call");
    page.heading(ALERT, &format!("{calls} (hung, killed or still running)"))?;
    let shown = || summary.unfinished.iter().take(page.style.top);
    let calls: Vec<_> = shown().collect();
    let cells = shown().map(|it| {
        let rank = it.rank.map_or_else(|| "-".to_owned(), |it| it.to_string());
        [units::duration(it.start_ns), rank, it.pid.to_string()]
    });
    let cells: Vec<_> = cells.collect();
    let rank = if summary.ranks.is_empty() { "" } else { "Rank" };
    let leads = page.columns(["Start", rank, "Pid"], "Call", cells.into_iter())?;
    for (lead, call) in leads.iter().zip(calls) {
        let indent = " ".repeat(lead.width());
        let name = escape::prose(&call.call.name);
        let room = page.room(indent.len() + name.width() + 1);
        let path = keep_ends(&escape::name(&call.path), room);
        page.line(lead, STRONG, &format!("{name} {path}"))?;
        if let Some(site) = &call.site {
            page.line(&indent, PLAIN, &words::site(site, page.room(indent.len())))?;
            let start_unix_ns = summary.runs[call.input].run.start_unix_ns;
            quote(page, &indent, site, start_unix_ns)?;
        }
    }
    page.left_out(leads.len(), summary.unfinished.len(), "call")
}

pub(super) fn by_time(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    page.heading(STRONG, "Sites by time")?;
    if summary.sites.is_empty() {
        return page.prose("  ", words::why_no_sites(summary));
    }
    let rows = &summary.sites[..summary.sites.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        let ns = row.totals.measured_whole_ns();
        [
            units::measured(ns),
            units::share(ns, summary.totals.whole_ns()),
        ]
    });
    let leads = page.columns(["Time", "Share"], "Site", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let indent = " ".repeat(lead.width());
        let room = page.room(indent.len());
        page.line(lead, STRONG, &words::site(&row.site, room))?;
        quote(page, &indent, &row.site, row.run_start_unix_ns)?;
        if let Some(mut sampled) = words::sampled(&row.totals) {
            if let Some(path) = row.main_path.as_ref().filter(|_| row.totals.calls == 0) {
                sampled += &format!(", on {}", keep_ends(&escape::name(path), room));
            }
            page.prose(&indent, &sampled)?;
        }
        if row.totals.calls == 0 {
            continue;
        }
        let (calls, files) = (calls(row), files(row, room));
        if calls.width() + 1 + files.width() <= room {
            page.line(&indent, PLAIN, &format!("{calls} {files}"))?;
        } else {
            page.prose(&indent, &calls)?;
            page.line(&indent, PLAIN, &files)?;
        }
    }
    page.left_out(rows.len(), summary.sites.len(), "site")?;
    if summary.without_site.calls > 0 {
        let calls = units::counted(summary.without_site.calls, "call");
        let time = units::duration(summary.without_site.duration_ns);
        page.prose("  ", &format!("Without a site: {calls}, {time}."))?;
    }
    if rows.iter().any(|row| row.site.lacks_debug_information()) {
        page.prose("  ", words::COMPILE_WITH_G)?;
    }
    let is_packaged = |site: &Site| site.origin == Origin::Installed && site.line.is_none();
    if rows.iter().any(|row| is_packaged(&row.site)) {
        page.prose("  ", "For the lines of an installed program, get its debug files and run `wakeline resolve`.")?;
    }
    Ok(())
}

pub(super) fn quote(
    page: &mut Page<'_>,
    indent: &str,
    site: &Site,
    start_unix_ns: u64,
) -> io::Result<()> {
    let lead = format!("{indent}│ ");
    match source_text::of(site, start_unix_ns) {
        Some(SourceText::Line(text)) => {
            let text = page.excerpt(&escape::prose(&text), lead.width());
            page.line(&lead, CODE, &text)
        }
        Some(SourceText::Modified) => {
            let reason = "(not shown: the file was modified after the run began)";
            page.line(&lead, FAINT, reason)
        }
        None => Ok(()),
    }
}

/// `1,000 × fwrite (write), 3.91 MiB, 2 failed,`.
fn calls(row: &SiteRow) -> String {
    let (totals, call) = (&row.totals, &row.main_call);
    let count = units::count(row.main_call_count);
    let mut text = format!("{count} × {}", escape::prose(&call.name));
    if !call.name.contains(call.op.name()) {
        text += &format!(" ({})", call.op.name());
    }
    if let others @ 1.. = totals.calls.saturating_sub(row.main_call_count) {
        text += &format!(" and {}", units::counted(others, "other call"));
    }
    if totals.reads > 0 || totals.writes > 0 {
        text += &format!(", {}", units::bytes(totals.bytes()));
    }
    let mpiio = &totals.mpiio;
    if mpiio.bytes() != totals.bytes() && (mpiio.reads > 0 || mpiio.writes > 0) {
        text += &format!(", {} through MPI-IO", units::bytes(mpiio.bytes()));
    }
    if totals.buffered_calls > 0 {
        text += &format!(", {} buffered", units::count(totals.buffered_calls));
    }
    text + &words::mishaps(totals) + ","
}

/// `on /data/a`, or `on 3 files, led by /data/a`.
fn files(row: &SiteRow, room: usize) -> String {
    let (count, path) = match (row.files, &row.main_path) {
        (None, _) => return "on many files".to_owned(),
        (Some(count), None) => return format!("on {}", units::counted(count, "file")),
        (Some(count), Some(path)) => (count, path),
    };
    let lead = match count {
        1 => "on ".to_owned(),
        _ => format!("on {count} files, led by "),
    };
    let path = keep_ends(&escape::name(path), room.saturating_sub(lead.len()));
    lead + &path
}
