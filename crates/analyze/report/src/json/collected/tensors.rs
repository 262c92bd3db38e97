//! `inspect tensors --json`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use wakeline_instrumentation::{Mismatch, TensorComparison, TensorList, TensorRow};
use wakeline_model::{Catalog, Content, Number};

use super::{completeness, process};
use crate::json::{SCHEMA, write_document};
use crate::npy_file_name;
use crate::object;

fn tensor(catalog: &Catalog, row: &TensorRow) -> impl Serialize {
    let (tensor, statistics) = (&row.tensor, &row.tensor.statistics);
    object!(Tensor {
        index: row.index,
        name: &row.name,
        #[serde(flatten)]
        process: process(catalog, Some(tensor.process)),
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
    })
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
pub fn write_tensors_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    list: &TensorList,
) -> io::Result<()> {
    let document = object!(Document {
        schema: SCHEMA,
        budget_bytes: list.budget(),
        kept_bytes: list.whole_bytes(),
        tensors: Vec::from_iter(list.rows.iter().map(|row| tensor(catalog, row))),
        #[serde(flatten)]
        completeness: completeness(&list.completeness),
    });
    write_document(out, &document)
}

/// Writes the first tensor with a NaN as one JSON object.
pub fn write_first_nan_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    list: &TensorList,
) -> io::Result<()> {
    let document = object!(Document {
        schema: SCHEMA,
        searched: list.rows.len(),
        tensor: list.first_nan().map(|row| tensor(catalog, row)),
        #[serde(flatten)]
        completeness: completeness(&list.completeness),
    });
    write_document(out, &document)
}

/// Writes how two runs' tensors compare as one JSON object.
pub fn write_tensor_comparison_json(
    out: &mut dyn Write,
    runs: [(&Catalog, &TensorList); 2],
    comparison: &TensorComparison,
) -> io::Result<()> {
    let difference = comparison.difference.as_ref().map(|it| {
        let (kind, statistic, elements) = match &it.mismatch {
            Mismatch::Missing => ("missing", None, None),
            Mismatch::Type => ("dtype", None, None),
            Mismatch::Shape => ("shape", None, None),
            Mismatch::Statistic(name) => ("statistics", Some(*name), None),
            Mismatch::Elements(elements) => ("elements", None, Some(elements)),
        };
        object!(Difference {
            kind,
            statistic,
            elements: elements.map(|it| it.count),
            position: elements.map(|it| &*it.position),
            values: elements.map(|it| [Exact(it.values.0), Exact(it.values.1)]),
            largest: elements.map(|it| Exact(Number::Float(it.largest))),
            first: it.first.as_ref().map(|row| tensor(runs[0].0, row)),
            second: it.second.as_ref().map(|row| tensor(runs[1].0, row)),
        })
    });
    let document = object!(Document {
        schema: SCHEMA,
        agreeing: comparison.agreeing,
        by_statistics: comparison.by_statistics,
        difference,
        runs: runs.map(|(_, list)| completeness(&list.completeness)),
    });
    write_document(out, &document)
}
