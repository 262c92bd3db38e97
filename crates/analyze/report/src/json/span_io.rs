//! A report's I/O by span, and a span's attributes.

use serde::{Serialize, Serializer};
use wakeline_model::{Attribute, Value};
use wakeline_summary::SpanIoRow;

use super::parts::seconds;
use super::totals::Totals;

#[derive(Serialize)]
pub(super) struct SpanIo<'a> {
    name: &'a str,
    clock: Option<&'a str>,
    count: u64,
    unfinished_spans: u64,
    span_seconds: Option<f64>,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a SpanIoRow> for SpanIo<'a> {
    fn from(row: &'a SpanIoRow) -> Self {
        Self {
            name: &row.name,
            clock: row.clock.as_deref(),
            count: row.count,
            unfinished_spans: row.unfinished,
            span_seconds: row.measured_ns().map(seconds),
            totals: row.totals.into(),
        }
    }
}

/// An object. Of attributes with one name, the last counts.
pub(crate) struct Attributes<'a> {
    pub attributes: &'a [Attribute],
    pub names: &'a [String],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Scalar<'a> {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

impl<'a> From<&'a Value> for Scalar<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Bool(value) => Self::Bool(*value),
            Value::Integer(value) => Self::Integer(*value),
            // JSON has no such numbers, and `null` would say that nothing was measured.
            Value::Float(value) if value.is_nan() => Self::Text("NaN"),
            Value::Float(f64::INFINITY) => Self::Text("inf"),
            Value::Float(f64::NEG_INFINITY) => Self::Text("-inf"),
            Value::Float(value) => Self::Float(*value),
            Value::Text(text) => Self::Text(text),
        }
    }
}

impl Serialize for Attributes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = self.attributes.iter();
        let last = all.map(|it| (&self.names[it.key.index()], Scalar::from(&it.value)));
        serializer.collect_map(last.collect::<std::collections::BTreeMap<_, _>>())
    }
}
