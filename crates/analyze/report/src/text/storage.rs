//! The tables that tell the storage's part from the program's: mounts, slowest calls and errors.

use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_summary::{Site, Summary};

use super::page::{FAINT, PLAIN, Page, STRONG, keep_ends};
use super::tables::{read, written};
use super::verdict::{self, Failure};
use super::words;
use crate::{escape, units};

/// The text has room for fewer of the slowest calls than of other rows.
fn few(page: &Page<'_>) -> usize {
    page.style.top.div_ceil(2)
}

pub(super) fn mounts(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let Some(all) = summary.mounts.as_ref().filter(|rows| !rows.is_empty()) else {
        return Ok(());
    };
    page.heading(STRONG, "Mounts by time")?;
    let rows = &all[..all.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_whole_ns()),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            units::measured(row.median_ns),
            units::measured(row.p99_ns),
        ]
    });
    let titles = ["Time", "Calls", "Read", "Written", "Median", "p99"];
    let leads = page.columns(titles, "Mount", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let text = format!(
            "{} ({})",
            escape::name(&row.path),
            escape::prose(&row.file_system)
        );
        page.line(lead, PLAIN, &keep_ends(&text, page.room(lead.width())))?;
    }
    page.left_out(rows.len(), all.len(), "mount")
}

/// What was done to a file, and on the next line where.
fn call(
    page: &mut Page<'_>,
    lead: &str,
    what: &str,
    path: &str,
    site: Option<&Site>,
) -> io::Result<()> {
    let path = keep_ends(path, page.room(lead.width() + what.width() + 1));
    page.line(lead, PLAIN, &format!("{what} {path}"))?;
    site.map_or(Ok(()), |site| {
        let site = words::site(site, page.room(lead.width()));
        page.line(&" ".repeat(lead.width()), FAINT, &site)
    })
}

pub(super) fn slowest(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let rows = Vec::from_iter(summary.slowest.iter().flatten().take(few(page)));
    if rows.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Slowest calls")?;
    let cells = rows.iter().map(|row| {
        [
            units::duration(row.duration_ns),
            row.start_unix_ns
                .map_or_else(|| "-".to_owned(), units::date),
            row.rank.map_or_else(|| "-".to_owned(), |it| it.to_string()),
        ]
    });
    let rank = if summary.ranks.is_empty() { "" } else { "Rank" };
    let leads = page.columns(["Time", "Began", rank], "Call", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        call(
            page,
            lead,
            &escape::prose(&row.call.name),
            &escape::name(&row.path),
            row.site.as_ref(),
        )?;
    }
    Ok(())
}

pub(super) fn errors(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let all = Failure::all(summary);
    if all.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Failed calls, other than for a missing file")?;
    let rows = &all[..all.len().min(page.style.top)];
    let cells = rows
        .iter()
        .map(|row| [units::count(row.calls), verdict::error(row.first.errno)]);
    let leads = page.columns(["Calls", "Error"], "Operation", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let (op, site) = (row.first.op.name(), row.first.site.as_deref());
        call(
            page,
            lead,
            op,
            &row.files(page.room(lead.width() + op.len() + 1)),
            site,
        )?;
    }
    page.left_out(rows.len(), all.len(), "row")
}
