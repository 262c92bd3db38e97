//! The tables of files, operations and processes.

use std::cmp::Reverse;
use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_analysis::{ProcessRow, Summary};

use super::page::{PLAIN, Page, STRONG, keep_ends};
use super::words;
use crate::{escape, units};

/// Deeper descendants are drawn at this depth, to leave room for their commands.
const MAX_DRAWN_DEPTH: usize = 8;

/// Bytes, or a dash where no call tried to move any.
fn moved(bytes: u64, tried: bool) -> String {
    if tried {
        units::bytes(bytes)
    } else {
        "-".to_owned()
    }
}

pub(super) fn files(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    page.heading(STRONG, "Files by time")?;
    let rows = &summary.files[..summary.files.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_ns()),
            units::count(row.totals.calls),
            moved(row.totals.bytes_read, row.totals.reads > 0),
            moved(row.totals.bytes_written, row.totals.writes > 0),
        ]
    });
    let leads = page.columns(["Time", "Calls", "Read", "Written"], "File", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let note = match words::mishaps(&row.totals).strip_prefix(", ") {
            Some(mishaps) => format!(" ({mishaps})"),
            None => String::new(),
        };
        let room = page.room(lead.width() + note.len());
        let path = keep_ends(&escape::name(&row.path), room);
        page.line(lead, PLAIN, &(path + &note))?;
    }
    page.left_out(rows.len(), summary.files.len(), "file")
}

pub(super) fn operations(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    page.heading(STRONG, "Operations by time")?;
    let rows = &summary.operations[..summary.operations.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        let (totals, ns) = (&row.totals, row.totals.measured_ns());
        [
            units::measured(ns),
            units::share(ns, summary.totals.duration_ns),
            units::count(totals.calls),
            units::count(totals.failed),
            moved(totals.bytes(), totals.reads > 0 || totals.writes > 0),
        ]
    });
    let titles = ["Time", "Share", "Calls", "Failed", "Bytes"];
    let leads = page.columns(titles, "Operation", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        page.line(lead, PLAIN, row.op.name())?;
    }
    page.left_out(rows.len(), summary.operations.len(), "operation")
}

pub(super) fn processes(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if summary.processes.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Processes")?;
    let rows = costliest_branches(&summary.processes, page.style.top);
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_ns()),
            units::count(row.totals.calls),
            row.process.pid.to_string(),
            words::exit(row.process.exit),
        ]
    });
    let leads = page.columns(["Time", "Calls", "Pid", "State"], "Command", cells)?;
    for (lead, row) in leads.iter().zip(&rows) {
        let mut text = match row.depth.min(MAX_DRAWN_DEPTH) {
            0 => String::new(),
            depth => "  ".repeat(depth - 1) + "└ ",
        };
        if let Some(rank) = row.process.rank {
            text += &format!("[rank {rank}] ");
        }
        text += &escape::command(&row.process.command);
        page.line(lead, PLAIN, &page.excerpt(&text, lead.width()))?;
    }
    page.left_out(rows.len(), summary.processes.len(), "process")
}

/// The `top` rows in tree order. A parent's branch costs at least its child's and comes first
/// among equals, so no row is shown without its ancestors.
fn costliest_branches(rows: &[ProcessRow], top: usize) -> Vec<&ProcessRow> {
    let mut chosen: Vec<usize> = (0..rows.len()).collect();
    chosen.sort_by_key(|&row| Reverse(rows[row].tree_duration_ns));
    chosen.truncate(top);
    chosen.sort_unstable();
    chosen.into_iter().map(|row| &rows[row]).collect()
}
