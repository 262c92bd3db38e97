//! The tables of sites, files and gaps, with the names of `wakeline report --json`.

use wakeline_summary::{FileRow, GapRow, SiteRow, Totals};

use super::column::Column;
use super::column::Field::{Bool, Float, Integer, Text};

trait HasTotals {
    fn totals(&self) -> &Totals;
}

impl HasTotals for SiteRow {
    fn totals(&self) -> &Totals {
        &self.totals
    }
}

impl HasTotals for FileRow {
    fn totals(&self) -> &Totals {
        &self.totals
    }
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

#[rustfmt::skip]
fn with_totals<R: HasTotals>(mut columns: Vec<Column<R>>) -> Vec<Column<R>> {
    let totals: Vec<Column<R>> = vec![
        (c"calls", Integer(|row| Some(row.totals().calls))),
        (c"failed", Integer(|row| Some(row.totals().failed))),
        (c"unfinished", Integer(|row| Some(row.totals().unfinished))),
        (c"reads", Integer(|row| Some(row.totals().reads))),
        (c"writes", Integer(|row| Some(row.totals().writes))),
        (c"bytes", Integer(|row| Some(row.totals().bytes()))),
        (c"bytes_read", Integer(|row| Some(row.totals().bytes_read))),
        (c"bytes_written", Integer(|row| Some(row.totals().bytes_written))),
        (c"buffered_calls", Integer(|row| Some(row.totals().buffered_calls))),
        (c"seconds", Float(|row| row.totals().measured_ns().map(seconds))),
        (c"mpiio_calls", Integer(|row| Some(row.totals().mpiio.calls))),
        (c"mpiio_reads", Integer(|row| Some(row.totals().mpiio.reads))),
        (c"mpiio_writes", Integer(|row| Some(row.totals().mpiio.writes))),
        (c"mpiio_bytes_read", Integer(|row| Some(row.totals().mpiio.bytes_read))),
        (c"mpiio_bytes_written", Integer(|row| Some(row.totals().mpiio.bytes_written))),
        (c"mpiio_seconds", Float(|row| row.totals().mpiio.measured_ns().map(seconds))),
        (c"mpiio_caused_seconds", Float(|row| Some(seconds(row.totals().caused_ns)))),
    ];
    columns.extend(totals);
    columns
}

#[rustfmt::skip]
pub(super) fn site_columns() -> Vec<Column<SiteRow>> {
    with_totals::<SiteRow>(vec![
        (c"function", Text(|row| row.site.function.as_deref().map(str::as_bytes))),
        (c"file", Text(|row| row.site.file.as_deref().map(str::as_bytes))),
        (c"line", Integer(|row| row.site.line.map(u64::from))),
        (c"module", Text(|row| row.site.module.as_deref())),
        (c"address", Integer(|row| Some(row.site.address))),
        (c"layer", Text(|row| Some(row.main_call.layer.name().as_bytes()))),
        (c"op", Text(|row| Some(row.main_call.op.name().as_bytes()))),
        (c"call", Text(|row| Some(row.main_call.name.as_bytes()))),
        (c"path", Text(|row| row.main_path.as_deref())),
        (c"files", Integer(|row| row.files)),
    ])
}

pub(super) fn file_columns() -> Vec<Column<FileRow>> {
    with_totals::<FileRow>(vec![
        (c"path", Text(|row| Some(&row.path))),
        (c"ranks", Integer(|row| row.ranks.map(u64::from))),
        (c"shared", Bool(FileRow::is_shared)),
    ])
}

pub(super) fn gap_columns() -> Vec<Column<GapRow>> {
    vec![
        (c"reason", Text(|row| Some(row.gap.reason.as_bytes()))),
        (c"detail", Text(|row| Some(row.gap.detail.as_bytes()))),
        (c"count", Integer(|row| Some(row.count))),
    ]
}
