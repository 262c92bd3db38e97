//! A report's layers and objects.

use serde::Serialize;
use wakeline_model as model;
use wakeline_summary::{LayerRow, ObjectRow};

use super::parts::Name;
use super::totals::Totals;

#[derive(Serialize)]
pub(super) struct Layer {
    layer: &'static str,
    calls: u64,
    bytes_read: u64,
    bytes_written: u64,
    seconds: Option<f64>,
    bytes_per_second: Option<f64>,
    bytes_per_byte_asked: Option<f64>,
}

impl From<&LayerRow> for Layer {
    fn from(row: &LayerRow) -> Self {
        Self {
            layer: row.layer.name(),
            calls: row.totals.calls,
            bytes_read: row.totals.bytes_read,
            bytes_written: row.totals.bytes_written,
            seconds: row.totals.measured_ns().map(|ns| ns as f64 / 1e9),
            bytes_per_second: row.bytes_per_second(),
            bytes_per_byte_asked: row.amplification(),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Selection<'a> {
    All {
        calls: u64,
    },
    Regular {
        calls: u64,
        count: Vec<u64>,
        stride: Vec<u64>,
        block: Vec<u64>,
    },
    Irregular {
        calls: u64,
        pieces: u64,
        bounds: &'a [u64],
    },
}

impl<'a> From<&'a (model::Selection, u64)> for Selection<'a> {
    fn from(&(ref selection, calls): &'a (model::Selection, u64)) -> Self {
        match selection {
            model::Selection::All => Self::All { calls },
            model::Selection::Regular(slabs) => {
                let (count, stride, block) = slabs
                    .iter()
                    .map(|it| (it.count, it.stride, it.block))
                    .collect();
                Self::Regular {
                    calls,
                    count,
                    stride,
                    block,
                }
            }
            model::Selection::Irregular { pieces, bounds } => Self::Irregular {
                calls,
                pieces: *pieces,
                bounds,
            },
        }
    }
}

#[derive(Serialize)]
pub(super) struct Object<'a> {
    layer: &'static str,
    path: Name<'a>,
    name: &'a str,
    shape: &'a [u64],
    element_bytes: u64,
    chunk: Option<&'a [u64]>,
    cache_bytes: Option<u64>,
    filters: Vec<String>,
    selection: Option<Selection<'a>>,
    kernel_bytes: Option<u64>,
    #[serde(flatten)]
    totals: Totals,
}

impl<'a> From<&'a ObjectRow> for Object<'a> {
    fn from(row: &'a ObjectRow) -> Self {
        let object = &row.object;
        let is_chunked = !object.chunk.is_empty();
        Self {
            layer: object.layer.name(),
            path: Name(&row.path),
            name: &object.name,
            shape: &object.shape,
            element_bytes: object.element_bytes,
            chunk: is_chunked.then_some(&object.chunk),
            cache_bytes: is_chunked.then_some(object.cache_bytes),
            filters: object.filter_names(),
            selection: row.selection.as_ref().map(Selection::from),
            kernel_bytes: row.kernel_bytes,
            totals: row.totals.into(),
        }
    }
}
