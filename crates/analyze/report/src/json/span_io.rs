//! A report's I/O by span, and a span's attributes.

use serde::Serialize;
use wakeline_model::{Catalog, Span, Value};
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

/// An object, on one line. Of attributes with one name, the last counts.
pub(crate) fn encode_attributes(catalog: &Catalog, span: &Span) -> String {
    let all = span.attributes.iter();
    let last = all.map(|it| (&catalog.names[it.key.index()], Scalar::from(&it.value)));
    super::encode(&last.collect::<std::collections::BTreeMap<_, _>>())
}
