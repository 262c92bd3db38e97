//! `inspect counters --json`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use wakeline_instrumentation::{COUNTER_RATIOS, CounterRow, CounterTable};
use wakeline_model::Catalog;

use super::{Completeness, Process};
use crate::json::{SCHEMA, write_document};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    events: &'a [String],
    spans: Vec<Row<'a>>,
    absent: Vec<Notice<'a>>,
    notes: Vec<Notice<'a>>,
    #[serde(flatten)]
    completeness: Completeness<'a>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    #[serde(flatten)]
    process: Process,
    tid: Option<u32>,
    readings: u64,
    total_ns: u64,
    #[serde(flatten)]
    ratios: BTreeMap<&'static str, Option<f64>>,
    counts: BTreeMap<&'a str, Option<u64>>,
    scaled: Vec<&'a str>,
    partial: Vec<&'a str>,
}

#[derive(Serialize)]
struct Notice<'a> {
    event: &'a str,
    reason: &'a str,
    threads: u64,
}

impl<'a> Row<'a> {
    fn new(catalog: &Catalog, events: &'a [String], row: &'a CounterRow) -> Self {
        let names = COUNTER_RATIOS.iter().map(|ratio| ratio.name);
        let count = |event: &'a String| (&**event, row.counts.get(event).map(|sum| sum.count));
        Self {
            name: &row.name,
            process: row
                .thread
                .map(|it| Process::new(catalog, it.0))
                .unwrap_or_default(),
            tid: row.thread.map(|(_, tid)| tid),
            readings: row.readings,
            total_ns: row.total_ns,
            ratios: names.zip(row.ratios.iter().copied()).collect(),
            counts: events.iter().map(count).collect(),
            scaled: row.scaled_events().collect(),
            partial: row.partial_events().collect(),
        }
    }
}

fn notices(table: &CounterTable, absent: bool) -> Vec<Notice<'_>> {
    let rows = table.notices.iter().filter(|row| row.absent == absent);
    let notices = rows.flat_map(|row| {
        row.events.iter().map(|event| Notice {
            event,
            reason: &row.reason,
            threads: row.threads,
        })
    });
    notices.collect()
}

/// Writes a table of counters as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_counters_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    table: &CounterTable,
) -> io::Result<()> {
    let rows = table.rows.iter();
    let document = Document {
        schema: SCHEMA,
        events: &table.events,
        spans: rows
            .map(|row| Row::new(catalog, &table.events, row))
            .collect(),
        absent: notices(table, true),
        notes: notices(table, false),
        completeness: (&table.completeness).into(),
    };
    write_document(out, &document)
}
