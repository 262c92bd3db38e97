//! `inspect scopes --json`.

use std::io::{self, Write};

use wakeline_instrumentation::{GaugeRow, ScopeRow, ScopeTable};
use wakeline_model::Catalog;

use super::{completeness, process};
use crate::json::{SCHEMA, write_document};
use crate::object;

/// Writes a table of scopes as one JSON object.
pub fn write_scopes_json<'a>(
    out: &mut dyn Write,
    catalog: &Catalog,
    table: &'a ScopeTable,
) -> io::Result<()> {
    let gauge = |row: &'a GaugeRow| {
        object!(Gauge {
            name: &row.name,
            peak: row.peak,
            capacity: row.capacity,
            utilization: row.utilization(),
            over_capacity: row.over_capacity,
            #[serde(flatten)]
            process: process(catalog, Some(row.process)),
            tid: row.tid,
            start_ns: row.start_ns,
        })
    };
    let scope = |row: &'a ScopeRow| {
        object!(Scope {
            name: row.path.last(),
            path: &row.path,
            entries: row.entries,
            unfinished: row.unfinished,
            total_ns: row.total_ns,
            self_ns: row.self_ns,
            max_ns: row.max_ns,
            gauges: Vec::from_iter(row.gauges.iter().map(gauge)),
        })
    };
    let document = object!(Document {
        schema: SCHEMA,
        scopes: Vec::from_iter(table.rows.iter().map(scope)),
        #[serde(flatten)]
        completeness: completeness(&table.completeness),
    });
    write_document(out, &document)
}
