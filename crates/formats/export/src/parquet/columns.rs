//! The columns of each table.

use std::borrow::Cow;

use wakeline_model::columns::{self, Dictionary, Field, arrange};
use wakeline_model::{Catalog, Event, LocationId, PathId, Span, StackFrame, StackId};
use wakeline_summary::Cost;

use super::table::Column;
use crate::labels;

/// The model's columns, over rows that hold a record. Paths and stacks have tables of their own,
/// and so become ids.
fn derived<'a, Row: 'a, R: 'a>(
    catalog: &'a Catalog,
    record: impl Fn(&Row) -> &R + Copy + 'a,
    columns: Vec<columns::Column<R>>,
) -> Vec<Column<'a, Row>> {
    let column = |(name, field): columns::Column<R>| match field {
        Field::Integer(get) => Column::integer(name, move |row| get(catalog, record(row))),
        Field::Bool(get) => Column::boolean(name, move |row| get(catalog, record(row))),
        Field::Text(Dictionary::Paths, get) => {
            Column::integer(&name.replace("path", "file_id"), move |row| {
                get(catalog, record(row)).map(u64::from)
            })
        }
        Field::Text(dictionary, get) => Column::text(
            name,
            move |row| get(catalog, record(row)).map(u64::from),
            move |id| labels::text(dictionary.text(catalog, id as u32)),
        ),
        Field::Stack(get) => Column::integer("stack_id", move |row| {
            Some(get(catalog, record(row))?.0.into())
        }),
    };
    columns.into_iter().map(column).collect()
}

/// `op` is the partition's name.
pub(super) fn events(catalog: &Catalog, with_stacks: bool) -> Vec<Column<'_, (Event, Cost)>> {
    let released = "pid rank host tid start_ns duration_ns layer call path other_path offset bytes \
        requested errno buffered_calls site span mpi_call";
    let mut columns = arrange(
        columns::EVENT,
        released,
        "op unfinished flags mpi_call_number",
    );
    for (_, field) in columns.iter_mut().filter(|_| !with_stacks) {
        if let Field::Stack(get) = field {
            *get = |_, _| None;
        }
    }
    let mut columns = derived(catalog, |row: &(Event, Cost)| &row.0, columns);
    let added = columns.split_off(released.split_whitespace().count());
    columns.push(Column::integer("counted_ns", |row: &(_, Cost)| {
        Some(row.1.duration_ns)
    }));
    columns.push(Column::integer("counted_bytes", |row: &(_, Cost)| {
        Some(row.1.bytes())
    }));
    columns.extend(added);
    columns
}

pub(super) fn spans(catalog: &Catalog) -> Vec<Column<'_, Span>> {
    let columns = arrange(
        columns::SPAN,
        "pid rank host tid name",
        "unfinished id parent",
    );
    derived(catalog, |span| span, columns)
}

pub(super) fn files(catalog: &Catalog) -> Vec<Column<'_, (PathId, Cost)>> {
    type It<'a> = Column<'a, (PathId, Cost)>;
    vec![
        It::integer("file_id", |(id, _)| Some(id.0.into())),
        It::text(
            "path",
            |(id, _)| Some(id.0.into()),
            |id| labels::text(&catalog.paths[id as usize]),
        ),
        It::integer("calls", |(_, cost)| Some(cost.calls)),
        It::integer("duration_ns", |(_, cost)| Some(cost.duration_ns)),
        It::integer("bytes_read", |(_, cost)| Some(cost.bytes_read)),
        It::integer("bytes_written", |(_, cost)| Some(cost.bytes_written)),
    ]
}

/// One frame of a stack.
pub(super) struct FrameRow<'a> {
    pub(super) stack: StackId,
    pub(super) depth: usize,
    pub(super) found: StackFrame<'a>,
    /// Where that is: its address, and its position among the frames there.
    pub(super) place: (LocationId, usize),
    pub(super) is_site: bool,
}

pub(super) fn stacks(catalog: &Catalog) -> Vec<Column<'_, FrameRow<'_>>> {
    type It<'a> = Column<'a, FrameRow<'a>>;
    let text = |name, get: for<'a> fn(StackFrame<'a>) -> Option<&'a [u8]>| {
        let key = move |row: &FrameRow<'_>| {
            get(row.found).map(|_| (row.place.1 as u64) << 32 | u64::from(row.place.0.0))
        };
        It::text(name, key, move |key| {
            let found = catalog
                .frames_at(LocationId(key as u32))
                .nth((key >> 32) as usize);
            found.and_then(get).map_or(Cow::default(), labels::text)
        })
    };
    vec![
        It::integer("stack_id", |row| Some(row.stack.0.into())),
        It::integer("depth", |row| Some(row.depth as u64)),
        text("function", |found| {
            found.frame.function.as_deref().map(str::as_bytes)
        }),
        text("file", |found| {
            found.frame.file.as_deref().map(str::as_bytes)
        }),
        It::integer("line", |row| row.found.frame.line.map(u64::from)),
        text("module", |found| Some(&found.module?.path)),
        It::integer("address", |row| Some(row.found.address)),
        It::boolean("is_site", |row| Some(row.is_site)),
        It::boolean("stack_cut", |row| {
            Some(catalog.stacks[row.stack.index()].cut)
        }),
    ]
}
