//! The tables of errors, mounts, slowest calls, programs, spans, counters and scopes.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use wakeline_instrumentation::{COUNTER_RATIOS, Instrumented};
use wakeline_summary::Summary;

use super::texts::{Texts, clip};
use crate::text::{phrases, verdict};
use crate::{describe_counter_notice, escape, units};

const MAX_ROWS: usize = 300;
const MAX_EVENTS: usize = 12;
const MAX_NOTE: usize = 1000;

#[derive(Serialize)]
pub(super) struct Sheet {
    title: &'static str,
    note: String,
    /// Each a heading and a unit.
    columns: Vec<(String, &'static str)>,
    rows: Vec<Value>,
}

impl Sheet {
    fn new(
        title: &'static str,
        note: &str,
        columns: &[(&str, &'static str)],
        mut rows: impl Iterator<Item = Value>,
        all: usize,
    ) -> Self {
        let cut = (all > MAX_ROWS).then(|| {
            format!(
                "The first {MAX_ROWS} of {} rows. ",
                units::count(all as u64)
            )
        });
        Self {
            title,
            note: clip(&(cut.unwrap_or_default() + note), MAX_NOTE),
            columns: columns
                .iter()
                .map(|&(heading, unit)| (clip(&escape::prose(heading), 40), unit))
                .collect(),
            rows: rows.by_ref().take(MAX_ROWS).collect(),
        }
    }
}

/// Those that have rows. `inputs` are in the summary's order.
pub(super) fn list(summary: &Summary, inputs: &[Instrumented], texts: &mut Texts) -> Vec<Sheet> {
    let sheets = [
        errors(summary, texts),
        mounts(summary, texts),
        slowest(summary, texts),
        programs(summary, texts),
        spans(inputs, texts),
        span_io(summary, texts),
        counters(inputs, texts),
        scopes(inputs, texts),
    ];
    sheets
        .into_iter()
        .filter(|sheet| !sheet.rows.is_empty())
        .collect()
}

/// The rows of all inputs, each with what tells its input from the others.
fn gathered<Row>(
    inputs: &[Instrumented],
    rows: fn(&Instrumented) -> &[Row],
) -> Vec<(String, &Row)> {
    let label = |number: usize| {
        if inputs.len() > 1 {
            format!("log {number}: ")
        } else {
            String::new()
        }
    };
    let of_input = |(input, number)| rows(input).iter().map(move |row| (label(number), row));
    inputs.iter().zip(1..).flat_map(of_input).collect()
}

fn errors(summary: &Summary, texts: &mut Texts) -> Sheet {
    let rows = verdict::Failure::all(summary);
    let cells = rows.iter().map(|failure| {
        let row = failure.first;
        json!([
            texts.add(failure.files(usize::MAX)),
            texts.add(verdict::error(row.errno)),
            texts.add(row.op.name()),
            failure.calls,
            row.site
                .as_ref()
                .map(|site| texts.add(phrases::site(site, usize::MAX))),
        ])
    });
    let columns = [
        ("File", "text"),
        ("Error", "text"),
        ("Operation", "text"),
        ("Calls", "count"),
        ("Site", "text"),
    ];
    Sheet::new(
        "Failed calls",
        "Those for a missing file are left out.",
        &columns,
        cells,
        rows.len(),
    )
}

fn mounts(summary: &Summary, texts: &mut Texts) -> Sheet {
    let rows = summary.mounts.as_deref().unwrap_or_default();
    let cells = rows.iter().map(|row| {
        let (path, kind, it) = (
            texts.name(&row.path),
            texts.prose(&row.file_system),
            &row.totals,
        );
        json!([
            path,
            kind,
            it.measured_whole_ns(),
            it.calls,
            it.bytes(),
            row.median_ns,
            row.p99_ns
        ])
    });
    let columns = [
        ("Mount", "text"),
        ("Type", "text"),
        ("Time", "ns"),
        ("Calls", "count"),
        ("Moved", "bytes"),
        ("Median", "ns"),
        ("p99", "ns"),
    ];
    Sheet::new("Mounts", "", &columns, cells, rows.len())
}

fn slowest(summary: &Summary, texts: &mut Texts) -> Sheet {
    let rows = summary.slowest.as_deref().unwrap_or_default();
    let cells = rows.iter().map(|row| {
        json!([
            texts.name(&row.path),
            texts.prose(&row.call.name),
            row.duration_ns,
            row.start_unix_ns.map(|ns| texts.add(units::date(ns))),
            row.site
                .as_ref()
                .map(|site| texts.add(phrases::site(site, usize::MAX))),
        ])
    });
    let columns = [
        ("File", "text"),
        ("Call", "text"),
        ("Time", "ns"),
        ("Began", "text"),
        ("Site", "text"),
    ];
    Sheet::new("Slowest calls", "", &columns, cells, rows.len())
}

fn programs(summary: &Summary, texts: &mut Texts) -> Sheet {
    let rows = if summary.programs.len() > 1 {
        &summary.programs[..]
    } else {
        &[]
    };
    let cells = rows.iter().map(|row| {
        let it = &row.totals;
        json!([
            texts.name(&row.name),
            row.processes,
            it.measured_whole_ns(),
            it.calls,
            it.bytes()
        ])
    });
    let columns = [
        ("Program", "text"),
        ("Processes", "count"),
        ("Time", "ns"),
        ("Calls", "count"),
        ("Moved", "bytes"),
    ];
    Sheet::new("Programs", "", &columns, cells, rows.len())
}

fn spans(inputs: &[Instrumented], texts: &mut Texts) -> Sheet {
    let rows = gathered(inputs, |input| &input.spans.spans);
    let cells = rows.iter().map(|(label, row)| {
        let clock = row
            .clock
            .as_ref()
            .map(|clock| format!(" (on the clock {clock})"));
        let name = texts.prose(&format!("{label}{}{}", row.name, clock.unwrap_or_default()));
        let it = &row.times;
        json!([
            name,
            it.count,
            it.unfinished,
            it.total_ns,
            it.self_ns,
            it.mean_ns,
            it.median_ns,
            it.p99_ns,
            it.max_ns
        ])
    });
    let mut columns = vec![
        ("Span", "text"),
        ("Count", "count"),
        ("Unfinished", "count"),
    ];
    columns
        .extend(["Total", "Self", "Mean", "Median", "p99", "Max"].map(|heading| (heading, "ns")));
    Sheet::new("Spans", "", &columns, cells, rows.len())
}

fn span_io(summary: &Summary, texts: &mut Texts) -> Sheet {
    let rows = || summary.spans.iter().filter(|row| row.totals.calls > 0);
    let cells = rows().map(|row| {
        let it = &row.totals;
        json!([
            texts.prose(&row.name),
            it.measured_ns(),
            it.calls,
            it.bytes_read,
            it.bytes_written
        ])
    });
    let columns = [
        ("Span", "text"),
        ("I/O time", "ns"),
        ("Calls", "count"),
        ("Read", "bytes"),
        ("Written", "bytes"),
    ];
    let note =
        "A call counts for the innermost span around it. This table is always of the whole run.";
    Sheet::new("I/O by span", note, &columns, cells, rows().count())
}

fn counters(inputs: &[Instrumented], texts: &mut Texts) -> Sheet {
    let rows = gathered(inputs, |input| &input.counters.rows);
    let events: BTreeSet<_> = inputs
        .iter()
        .flat_map(|input| &input.counters.events)
        .collect();
    let shown_events = || events.iter().take(MAX_EVENTS);
    let has_ratio = |&ratio: &usize| rows.iter().any(|(_, row)| row.ratios[ratio].is_some());
    let ratios: Vec<_> = (0..COUNTER_RATIOS.len()).filter(has_ratio).collect();

    let mut columns = vec![("Span", "text"), ("Readings", "count"), ("Time", "ns")];
    columns.extend(
        ratios
            .iter()
            .map(|&ratio| (COUNTER_RATIOS[ratio].name, "ratio")),
    );
    columns.extend(shown_events().map(|event| (event.as_str(), "count")));
    let cells = rows.iter().map(|(label, row)| {
        let lead = [
            json!(texts.prose(&format!("{label}{}", row.name))),
            json!(row.readings),
            json!(row.total_ns),
        ];
        let ratios = ratios.iter().map(|&ratio| json!(row.ratios[ratio]));
        let counts = shown_events().map(|&event| json!(row.counts.get(event).map(|it| it.count)));
        lead.into_iter().chain(ratios).chain(counts).collect()
    });
    let notices = inputs
        .iter()
        .flat_map(|input| &input.counters.notices)
        .map(describe_counter_notice);
    let more = (events.len() > MAX_EVENTS)
        .then(|| "`wakeline inspect counters` shows more events.".to_owned());
    let note: Vec<_> = more.into_iter().chain(notices).collect();
    Sheet::new("Counters", &note.join(" "), &columns, cells, rows.len())
}

fn scopes(inputs: &[Instrumented], texts: &mut Texts) -> Sheet {
    let scopes = gathered(inputs, |input| &input.scopes.rows);
    let rows = || {
        scopes.iter().flat_map(|(label, row)| {
            let gauges = (0..row.gauges.len().max(1)).map(|index| row.gauges.get(index));
            gauges.map(move |gauge| (label, row, gauge))
        })
    };
    let cells = rows().map(|(label, row, gauge)| {
        json!([
            texts.prose(&format!("{label}{}", row.path.join(" › "))),
            row.entries,
            row.total_ns,
            gauge.map(|it| texts.prose(&it.name)),
            gauge.map(|it| it.peak),
            gauge.and_then(|it| it.capacity),
            gauge.and_then(|it| it.utilization()),
        ])
    });
    let columns = [
        ("Scope", "text"),
        ("Entries", "count"),
        ("Time", "ns"),
        ("Gauge", "text"),
        ("Peak", "count"),
        ("Capacity", "count"),
        ("Full", "share"),
    ];
    Sheet::new("Scopes", "", &columns, cells, rows().count())
}
