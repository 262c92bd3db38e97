//! `inspect scopes --json`.

use std::io::{self, Write};

use serde::Serialize;
use wakeline_instrumentation::{GaugeRow, ScopeRow, ScopeTable};
use wakeline_model::Catalog;

use super::{Completeness, Process};
use crate::json::{SCHEMA, write_document};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    scopes: Vec<Scope<'a>>,
    #[serde(flatten)]
    completeness: Completeness<'a>,
}

#[derive(Serialize)]
struct Scope<'a> {
    name: Option<&'a String>,
    path: &'a [String],
    entries: u64,
    unfinished: u64,
    total_ns: Option<u64>,
    self_ns: Option<u64>,
    max_ns: Option<u64>,
    gauges: Vec<Gauge<'a>>,
}

#[derive(Serialize)]
struct Gauge<'a> {
    name: &'a str,
    peak: u64,
    capacity: Option<u64>,
    utilization: Option<f64>,
    over_capacity: u64,
    #[serde(flatten)]
    process: Process,
    tid: u32,
    start_ns: u64,
}

/// Writes a table of scopes as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_scopes_json<'a>(
    out: &mut dyn Write,
    catalog: &Catalog,
    table: &'a ScopeTable,
) -> io::Result<()> {
    let gauge = |row: &'a GaugeRow| Gauge {
        name: &row.name,
        peak: row.peak,
        capacity: row.capacity,
        utilization: row.utilization(),
        over_capacity: row.over_capacity,
        process: Process::new(catalog, row.process),
        tid: row.tid,
        start_ns: row.start_ns,
    };
    let scope = |row: &'a ScopeRow| Scope {
        name: row.path.last(),
        path: &row.path,
        entries: row.entries,
        unfinished: row.unfinished,
        total_ns: row.total_ns,
        self_ns: row.self_ns,
        max_ns: row.max_ns,
        gauges: row.gauges.iter().map(gauge).collect(),
    };
    let document = Document {
        schema: SCHEMA,
        scopes: table.rows.iter().map(scope).collect(),
        completeness: (&table.completeness).into(),
    };
    write_document(out, &document)
}
