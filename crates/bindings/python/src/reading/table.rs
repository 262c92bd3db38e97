//! Rows as a stream of Arrow batches, made as they are read.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::builder::{LargeStringBuilder, ListBuilder, UInt64Builder};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, RecordBatch, RecordBatchIterator, UInt64Array,
};
use arrow_schema::{ArrowError, Field, Schema};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use wakeline_report::escape::unicode;

const BATCH_ROWS: usize = 1 << 16;

type Gather<R> = Box<dyn Fn(&[R]) -> ArrayRef + Send>;

/// Where a getter gives `None`, the column has a null.
pub(super) struct Column<R> {
    name: &'static str,
    gather: Gather<R>,
}

impl<R> Column<R> {
    fn of<T, A: FromIterator<Option<T>> + arrow_array::Array + 'static>(
        name: &'static str,
        get: impl Fn(&R) -> Option<T> + Send + 'static,
    ) -> Self {
        let gather =
            Box::new(move |rows: &[R]| Arc::new(rows.iter().map(&get).collect::<A>()) as _);
        Self { name, gather }
    }

    pub fn integer(name: &'static str, get: impl Fn(&R) -> Option<u64> + Send + 'static) -> Self {
        Self::of::<_, UInt64Array>(name, get)
    }

    pub fn float(name: &'static str, get: impl Fn(&R) -> Option<f64> + Send + 'static) -> Self {
        Self::of::<_, Float64Array>(name, get)
    }

    pub fn seconds(name: &'static str, ns: impl Fn(&R) -> Option<u64> + Send + 'static) -> Self {
        Self::float(name, move |row| Some(ns(row)? as f64 / 1e9))
    }

    pub fn boolean(name: &'static str, get: impl Fn(&R) -> Option<bool> + Send + 'static) -> Self {
        Self::of::<_, BooleanArray>(name, get)
    }

    pub fn numbers(name: &'static str, get: fn(&R) -> Option<&[u64]>) -> Self
    where
        R: 'static,
    {
        let gather = Box::new(move |rows: &[R]| {
            let mut lists = ListBuilder::new(UInt64Builder::new());
            lists.extend(
                rows.iter()
                    .map(|row| Some(get(row)?.iter().copied().map(Some))),
            );
            Arc::new(lists.finish()) as _
        });
        Self { name, gather }
    }

    pub fn words(name: &'static str, get: fn(&R) -> Vec<String>) -> Self
    where
        R: 'static,
    {
        let gather = Box::new(move |rows: &[R]| {
            let mut lists = ListBuilder::new(LargeStringBuilder::new());
            lists.extend(rows.iter().map(|row| Some(get(row).into_iter().map(Some))));
            Arc::new(lists.finish()) as _
        });
        Self { name, gather }
    }

    pub fn text(name: &'static str, get: impl Fn(&R) -> Option<&[u8]> + Send + 'static) -> Self {
        Self::made_text(name, move |row| get(row).map(Cow::from))
    }

    pub fn made_text(
        name: &'static str,
        get: impl Fn(&R) -> Option<Cow<'_, [u8]>> + Send + 'static,
    ) -> Self {
        let gather = Box::new(move |rows: &[R]| {
            let mut texts = LargeStringBuilder::with_capacity(rows.len(), 0);
            (rows.iter()).for_each(|row| texts.append_option(get(row).as_deref().map(unicode)));
            Arc::new(texts.finish()) as _
        });
        Self { name, gather }
    }
}

pub(super) fn names<R>(columns: &[Column<R>]) -> Vec<&'static str> {
    columns.iter().map(|column| column.name).collect()
}

/// The rows, with the columns that are `chosen` and in that order.
pub(super) fn stream<R: 'static>(
    mut all: Vec<Column<R>>,
    chosen: &[String],
    mut rows: impl Iterator<Item = R> + Send + 'static,
) -> PyResult<FFI_ArrowArrayStream> {
    let take = |name: &String| match all.iter().position(|it| it.name == name) {
        Some(position) => Ok(all.remove(position)),
        None => Err(PyKeyError::new_err(name.clone())),
    };
    let columns: Vec<_> = chosen.iter().map(take).collect::<PyResult<_>>()?;
    let field = |it: &Column<R>| Field::new(it.name, (it.gather)(&[]).data_type().clone(), true);
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    let of_batches = Arc::clone(&schema);
    let mut next_batch = move || {
        let rows: Vec<_> = rows.by_ref().take(BATCH_ROWS).collect();
        let arrays = columns.iter().map(|column| (column.gather)(&rows));
        (!rows.is_empty()).then(|| RecordBatch::try_new(Arc::clone(&of_batches), arrays.collect()))
    };
    // A panic that reached the consumer's C code would abort the interpreter.
    let batches = std::iter::from_fn(move || {
        catch_unwind(AssertUnwindSafe(&mut next_batch)).unwrap_or_else(|_| {
            let bug = "a bug in Wakeline stopped the reading; please report what it printed on standard error";
            Some(Err(ArrowError::CDataInterface(bug.into())))
        })
    });
    Ok(FFI_ArrowArrayStream::new(Box::new(
        RecordBatchIterator::new(batches, schema),
    )))
}
