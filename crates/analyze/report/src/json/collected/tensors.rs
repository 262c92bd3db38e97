//! `inspect tensors --json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use wakeline_instrumentation::{Mismatch, TensorComparison, TensorList, TensorRow};
use wakeline_model::{Catalog, Content, Number};

use super::{Completeness, Process};
use crate::json::{SCHEMA, write_document};
use crate::npy_file_name;

#[derive(Serialize)]
struct Tensor<'a> {
    index: usize,
    name: &'a str,
    #[serde(flatten)]
    process: Process,
    tid: u32,
    time_ns: u64,
    task: Option<u64>,
    task_name: Option<&'a str>,
    stage: Option<&'static str>,
    dtype: &'static str,
    shape: &'a [u64],
    strides: &'a [i64],
    bytes: Option<u64>,
    content: &'static str,
    file: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
    mean: Option<f64>,
    nans: u64,
    infinities: u64,
    first_nan: Option<Vec<u64>>,
    checksum: u32,
}

impl<'a> Tensor<'a> {
    fn new(catalog: &Catalog, row: &'a TensorRow) -> Self {
        let (tensor, statistics) = (&row.tensor, &row.tensor.statistics);
        Self {
            index: row.index,
            name: &row.name,
            process: Process::new(catalog, tensor.process),
            tid: tensor.tid,
            time_ns: tensor.time_ns,
            task: tensor.task.map(|(number, _)| number),
            task_name: row.task.as_ref().map(|(name, _)| &**name),
            stage: tensor.task.map(|(_, stage)| stage.name()),
            dtype: tensor.element.name(),
            shape: &tensor.shape,
            strides: &tensor.strides,
            bytes: tensor.bytes(),
            content: tensor.content.name(),
            file: (tensor.content == Content::Whole).then(|| npy_file_name(row)),
            min: statistics.min,
            max: statistics.max,
            mean: statistics.mean,
            nans: statistics.nans,
            infinities: statistics.infinities,
            first_nan: statistics.first_nan.map(|element| row.position(element)),
            checksum: statistics.checksum,
        }
    }
}

/// JSON has no number for NaN or an infinity, so those are the strings `NaN`, `inf` and `-inf`.
struct Exact(Number);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Number::Integer(value) => serializer.serialize_i128(value),
            Number::Float(value) if value.is_finite() => serializer.serialize_f64(value),
            Number::Float(value) => serializer.collect_str(&value),
        }
    }
}

/// Writes a list of tensors as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_tensors_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    list: &TensorList,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        budget_bytes: Option<u64>,
        kept_bytes: u64,
        tensors: Vec<Tensor<'a>>,
        #[serde(flatten)]
        completeness: Completeness<'a>,
    }
    let document = Document {
        schema: SCHEMA,
        budget_bytes: list.budget(),
        kept_bytes: list.whole_bytes(),
        tensors: list
            .rows
            .iter()
            .map(|row| Tensor::new(catalog, row))
            .collect(),
        completeness: (&list.completeness).into(),
    };
    write_document(out, &document)
}

/// Writes the first tensor with a NaN as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_first_nan_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    list: &TensorList,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        searched: usize,
        tensor: Option<Tensor<'a>>,
        #[serde(flatten)]
        completeness: Completeness<'a>,
    }
    let document = Document {
        schema: SCHEMA,
        searched: list.rows.len(),
        tensor: list.first_nan().map(|row| Tensor::new(catalog, row)),
        completeness: (&list.completeness).into(),
    };
    write_document(out, &document)
}

#[derive(Serialize)]
struct Difference<'a> {
    kind: &'static str,
    statistic: Option<&'static str>,
    elements: Option<u64>,
    position: Option<&'a [u64]>,
    values: Option<[Exact; 2]>,
    largest: Option<Exact>,
    first: Option<Tensor<'a>>,
    second: Option<Tensor<'a>>,
}

/// Writes how two runs' tensors compare as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_tensor_comparison_json(
    out: &mut dyn Write,
    runs: [(&Catalog, &TensorList); 2],
    comparison: &TensorComparison,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        agreeing: u64,
        by_statistics: u64,
        difference: Option<Difference<'a>>,
        runs: [Completeness<'a>; 2],
    }
    let difference = comparison.difference.as_ref().map(|it| {
        let (kind, statistic, elements) = match &it.mismatch {
            Mismatch::Missing => ("missing", None, None),
            Mismatch::Type => ("dtype", None, None),
            Mismatch::Shape => ("shape", None, None),
            Mismatch::Statistic(name) => ("statistics", Some(*name), None),
            Mismatch::Elements(elements) => ("elements", None, Some(elements)),
        };
        Difference {
            kind,
            statistic,
            elements: elements.map(|it| it.count),
            position: elements.map(|it| &*it.position),
            values: elements.map(|it| [Exact(it.values.0), Exact(it.values.1)]),
            largest: elements.map(|it| Exact(Number::Float(it.largest))),
            first: it.first.as_ref().map(|row| Tensor::new(runs[0].0, row)),
            second: it.second.as_ref().map(|row| Tensor::new(runs[1].0, row)),
        }
    });
    let document = Document {
        schema: SCHEMA,
        agreeing: comparison.agreeing,
        by_statistics: comparison.by_statistics,
        difference,
        runs: runs.map(|(_, list)| (&list.completeness).into()),
    };
    write_document(out, &document)
}
