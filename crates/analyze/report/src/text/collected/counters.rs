//! `inspect counters`.

use std::io::{self, Write};

use wakeline_instrumentation::{COUNTER_RATIOS, CounterRow, CounterTable, NoticeRow};
use wakeline_model::Catalog;

use crate::text::page::{ALERT, PLAIN, Page, STRONG, TextStyle};
use crate::{escape, units};

/// Further columns go to further tables, so that lines stay short.
const COLUMNS: usize = 4;

type Column = (String, Vec<String>);

/// Writes the counts of each span, and which events are absent and why.
pub fn write_counters(
    out: &mut dyn Write,
    catalog: &Catalog,
    table: &CounterTable,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    let rows = &table.rows[..table.rows.len().min(style.top)];
    if rows.is_empty() {
        let remedy =
            "Name the spans to measure in WAKELINE_COUNTER_SPANS, or use counters::measure.";
        super::nothing(page, &table.completeness, "counter readings", remedy)?;
    } else {
        page.line("", STRONG, "Counters")?;
        for (position, columns) in columns(table, rows).chunks(COLUMNS).enumerate() {
            if position > 0 {
                page.line("", PLAIN, "")?;
            }
            write_columns(page, catalog, rows, columns)?;
        }
        page.left_out(rows.len(), table.rows.len(), "row")?;
        write_legend(page, rows)?;
    }
    for alike in table.notices.chunk_by(|a, b| a.absent == b.absent) {
        let title = if alike[0].absent {
            "Absent events"
        } else {
            "Notes"
        };
        page.heading(ALERT, title)?;
        for notice in alike {
            page.prose("  ", &describe_counter_notice(notice))?;
        }
    }
    super::completeness(page, &table.completeness)
}

/// A notice's events, threads and reason, as one escaped line.
pub fn describe_counter_notice(notice: &NoticeRow) -> String {
    let threads = units::counted(notice.threads, "thread");
    let text = format!(
        "{} ({threads}): {}",
        notice.events.join(", "),
        notice.reason
    );
    escape::prose(&text).into_owned()
}

fn columns(table: &CounterTable, rows: &[CounterRow]) -> Vec<Column> {
    let column = |title: &str, cell: &dyn Fn(&CounterRow) -> String| {
        (title.to_owned(), rows.iter().map(cell).collect())
    };
    let mut columns = vec![
        column("Readings", &|row| units::count(row.readings)),
        column("Time", &|row| units::duration(row.total_ns)),
    ];
    if rows.iter().any(|row| row.unfinished > 0) {
        columns.insert(1, column("Unfinished", &|row| units::count(row.unfinished)));
    }
    for (position, ratio) in COUNTER_RATIOS.iter().enumerate() {
        if rows.iter().all(|row| row.ratios[position].is_none()) {
            continue;
        }
        columns.push(match ratio.name {
            "ipc" => column("IPC", &|row| {
                row.ratios[position].map_or_else(|| "-".to_owned(), |ipc| format!("{ipc:.2}"))
            }),
            name => column(&name.replace('_', " "), &|row| {
                super::percent(row.ratios[position])
            }),
        });
    }
    for event in &table.events {
        columns.push(column(&escape::prose(event), &|row| count(row, event)));
    }
    columns
}

fn count(row: &CounterRow, event: &str) -> String {
    let Some(sum) = row.counts.get(event) else {
        return "-".to_owned();
    };
    let partial = if sum.readings < row.readings { ">" } else { "" };
    let estimate = if sum.scaled > 0 { "~" } else { "" };
    let number = match event {
        "task-clock" => units::duration(sum.count),
        _ => units::count(sum.count),
    };
    format!("{partial}{estimate}{number}")
}

fn write_columns(
    page: &mut Page<'_>,
    catalog: &Catalog,
    rows: &[CounterRow],
    columns: &[Column],
) -> io::Result<()> {
    let titles = Vec::from_iter(columns.iter().map(|it| it.0.as_str()));
    let cells =
        (0..rows.len()).map(|row| Vec::from_iter(columns.iter().map(|it| it.1[row].clone())));
    for (lead, row) in page.columns(titles, "Span", cells)?.iter().zip(rows) {
        let mut name = escape::name(row.name.as_bytes()).into_owned();
        if let Some((process, tid)) = row.thread {
            name += &format!(" ({}, thread {tid})", super::process(catalog, process));
        }
        page.named_line(lead, &name)?;
    }
    Ok(())
}

fn write_legend(page: &mut Page<'_>, rows: &[CounterRow]) -> io::Result<()> {
    if rows.iter().any(|row| row.scaled_events().next().is_some()) {
        page.prose(
            "  ~ ",
            "An estimate: the event took turns with others, and was scaled up.",
        )?;
    }
    if rows.iter().any(|row| row.partial_events().next().is_some()) {
        page.prose("  > ", "Some of the readings lack this event.")?;
    }
    Ok(())
}
