//! A report's errors, mounts and slowest calls.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use wakeline_model::columns;
use wakeline_summary::{Cell, ErrorRow, MountRow, SlowCall};

use super::parts::{Frame, Name};
use super::totals::Totals;

#[derive(Serialize)]
pub(super) struct Error<'a> {
    run: usize,
    errno: u32,
    op: &'static str,
    path: Option<Name<'a>>,
    site: Option<Frame<'a>>,
    calls: u64,
    start_ns: u64,
    storage_failure: bool,
}

impl<'a> From<&'a ErrorRow> for Error<'a> {
    fn from(row: &'a ErrorRow) -> Self {
        Self {
            run: row.input,
            errno: row.errno,
            op: row.op.name(),
            path: row.path.as_deref().map(Name),
            site: row.site.as_deref().map(Frame::from),
            calls: row.calls,
            start_ns: row.first_ns,
            storage_failure: row.is_storage_failure(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Mount<'a> {
    path: Name<'a>,
    r#type: &'a str,
    #[serde(flatten)]
    totals: Totals,
    median_ns: Option<u64>,
    p99_ns: Option<u64>,
}

impl<'a> From<&'a MountRow> for Mount<'a> {
    fn from(row: &'a MountRow) -> Self {
        Self {
            path: Name(&row.path),
            r#type: &row.file_system,
            totals: row.totals.into(),
            median_ns: row.median_ns,
            p99_ns: row.p99_ns,
        }
    }
}

/// An event as `events --format jsonl` has it, with its run and its time of day.
pub(super) struct Slow<'a>(&'a SlowCall);

impl<'a> From<&'a SlowCall> for Slow<'a> {
    fn from(row: &'a SlowCall) -> Self {
        Self(row)
    }
}

impl Serialize for Slow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("kind", "io")?;
        for ((name, _), cell) in columns::EVENT.iter().zip(&self.0.cells) {
            match cell {
                None => object.serialize_entry(name, &()),
                Some(Cell::Integer(number)) => object.serialize_entry(name, number),
                Some(Cell::Bool(truth)) => object.serialize_entry(name, truth),
                Some(Cell::Text(text)) => object.serialize_entry(name, &Name(text)),
                Some(Cell::Site(site)) => object.serialize_entry(name, &Frame::from(site)),
            }?;
        }
        object.serialize_entry("run", &self.0.input)?;
        object.serialize_entry("start_unix_ns", &self.0.start_unix_ns)?;
        object.end()
    }
}
