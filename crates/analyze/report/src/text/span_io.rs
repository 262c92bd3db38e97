//! The table of I/O by span.

use std::io;

use wakeline_summary::{SpanIoRow, Summary, Totals};

use super::page::{FAINT, Page, STRONG};
use super::tables::{read, written};
use crate::{escape, units};

/// `12 spans of 3 names, 1 unfinished`; `None` if there are none.
pub(super) fn census(rows: &[SpanIoRow]) -> Option<String> {
    let sum = |of: fn(&SpanIoRow) -> u64| rows.iter().map(of).fold(0, u64::saturating_add);
    let count = Some(sum(|row| row.count)).filter(|count| *count > 0)?;
    let names = units::counted(sum(|row| u64::from(row.count > 0)), "name");
    let unfinished = match sum(|row| row.unfinished) {
        0 => String::new(),
        count => format!(", {} unfinished", units::count(count)),
    };
    Some(format!("{} with {names}{unfinished}", units::count(count)))
}

fn cells(totals: &Totals, all: &Totals, row: Option<&SpanIoRow>) -> [String; 7] {
    let dash = || "-".to_owned();
    let io_ns = totals.measured_ns().filter(|_| totals.calls > 0);
    [
        io_ns.map_or_else(dash, units::duration),
        io_ns.map_or_else(dash, |ns| units::share(Some(ns), all.duration_ns)),
        units::count(totals.calls),
        read(totals),
        written(totals),
        row.map_or_else(dash, |row| units::count(row.count)),
        (row.and_then(SpanIoRow::measured_ns)).map_or_else(dash, units::duration),
    ]
}

pub(super) fn table(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if summary.spans.is_empty() {
        return Ok(());
    }
    let mut titles = [
        "Time", "Share", "Calls", "Read", "Written", "Spans", "Lasted",
    ];
    if summary.totals.calls > 0 {
        page.heading(STRONG, "I/O by span")?;
    } else {
        page.heading(STRONG, "Spans")?;
        titles[..5].fill("");
    }
    let rows = &summary.spans[..summary.spans.len().min(page.style.top)];
    let outside = Some(&summary.without_span).filter(|totals| totals.calls > 0);
    let all_cells = (rows
        .iter()
        .map(|row| cells(&row.totals, &summary.totals, Some(row))))
    .chain(outside.map(|totals| cells(totals, &summary.totals, None)));
    let leads = page.columns(titles, "Span", all_cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let mut text = escape::name(row.name.as_bytes()).into_owned();
        if let Some(clock) = &row.clock {
            text += &format!(" (on the clock {})", escape::name(clock.as_bytes()));
        }
        if row.unfinished > 0 {
            text += &format!(" ({} unfinished)", units::count(row.unfinished));
        }
        page.named_line(lead, &text)?;
    }
    if let Some(lead) = leads.get(rows.len()) {
        page.line(lead, FAINT, "(outside all spans)")?;
    }
    page.left_out(rows.len(), summary.spans.len(), "name")
}
