//! `inspect counters --json`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use wakeline_instrumentation::{COUNTER_RATIOS, CounterRow, CounterTable};
use wakeline_model::Catalog;

use super::{completeness, process};
use crate::json::{SCHEMA, write_document};
use crate::object;

fn row(catalog: &Catalog, events: &[String], row: &CounterRow) -> impl Serialize {
    let names = COUNTER_RATIOS.iter().map(|ratio| ratio.name);
    let counts = events
        .iter()
        .map(|it| (it, row.counts.get(it).map(|sum| sum.count)));
    object!(Row {
        name: &row.name,
        #[serde(flatten)]
        process: process(catalog, row.thread.map(|it| it.0)),
        tid: row.thread.map(|(_, tid)| tid),
        readings: row.readings,
        unfinished: row.unfinished,
        total_ns: row.total_ns,
        #[serde(flatten)]
        ratios: BTreeMap::from_iter(names.zip(&row.ratios)),
        counts: BTreeMap::from_iter(counts),
        scaled: Vec::from_iter(row.scaled_events()),
        partial: Vec::from_iter(row.partial_events()),
    })
}

fn notices(table: &CounterTable, absent: bool) -> impl Serialize {
    let rows = table.notices.iter().filter(|row| row.absent == absent);
    Vec::from_iter(rows.flat_map(|row| {
        row.events.iter().map(|event| {
            object!(Notice {
                event,
                reason: &row.reason,
                threads: row.threads,
            })
        })
    }))
}

/// Writes a table of counters as one JSON object.
pub fn write_counters_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    table: &CounterTable,
) -> io::Result<()> {
    let rows = table.rows.iter();
    let document = object!(Document {
        schema: SCHEMA,
        events: &table.events,
        spans: Vec::from_iter(rows.map(|it| row(catalog, &table.events, it))),
        absent: notices(table, true),
        notes: notices(table, false),
        #[serde(flatten)]
        completeness: completeness(&table.completeness),
    });
    write_document(out, &document)
}
