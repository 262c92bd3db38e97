//! The tables of what a program recorded itself: spans, counters and scopes.

use std::collections::BTreeSet;

use serde_json::json;
use wakeline_instrumentation::{COUNTER_RATIOS, Instrumented};

use super::sheet::Sheet;
use super::texts::Texts;
use crate::describe_counter_notice;

const MAX_EVENTS: usize = 12;

/// `inputs` are in the summary's order.
pub(super) fn sheets(inputs: &[Instrumented], texts: &mut Texts) -> [Sheet; 3] {
    [spans, counters, scopes].map(|sheet| sheet(inputs, texts))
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
    Sheet::new("Span times", "", &columns, cells, rows.len())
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
