//! The columns of each table. Given `None`, a function makes a row of nulls, to show its columns.

use parquet::data_type::ByteArray;
use wakeline_model::{
    CallId, Catalog, Event, NameId, PathId, ProcessId, Span, StackFrame, StackId,
};
use wakeline_summary::Cost;

use super::table::{Cell, Row};
use crate::labels;

pub(super) struct Rows<'a> {
    catalog: &'a Catalog,
    /// Texts that many rows share. Each call has its name and its layer.
    calls: Vec<[ByteArray; 2]>,
    names: Vec<ByteArray>,
    hosts: Vec<Option<ByteArray>>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        let known = |text: &str| (!text.is_empty()).then(|| text.into());
        Self {
            catalog,
            calls: (catalog.calls.iter())
                .map(|call| [call.name.as_str(), call.layer.name()].map(ByteArray::from))
                .collect(),
            names: catalog
                .names
                .iter()
                .map(|name| name.as_str().into())
                .collect(),
            hosts: catalog.processes.iter().map(|it| known(&it.host)).collect(),
        }
    }

    fn name(&self, id: Option<NameId>) -> Cell {
        Cell::Text(id.map(|id| self.names[id.index()].clone()))
    }

    /// The cells `pid`, `rank` and `host`.
    fn process(&self, id: Option<ProcessId>) -> Row<3> {
        let process = id.map(|id| &self.catalog.processes[id.index()]);
        [
            ("pid", Cell::maybe(process.map(|it| it.pid))),
            ("rank", Cell::maybe(process.and_then(|it| it.rank))),
            (
                "host",
                Cell::Text(id.and_then(|id| self.hosts[id.index()].clone())),
            ),
        ]
    }

    pub(super) fn event(&self, row: Option<(&Event, &Cost)>) -> Row<20> {
        let (event, cost) = row.unzip();
        let of = |field: fn(&Event) -> Option<u64>| Cell::Number(event.and_then(field));
        let call = |id: Option<CallId>, part: usize| {
            Cell::Text(id.map(|id| self.calls[id.index()][part].clone()))
        };
        let [pid, rank, host] = self.process(event.map(|it| it.process));
        [
            pid,
            rank,
            host,
            ("tid", of(|it| Some(it.tid.into()))),
            ("start_ns", of(|it| Some(it.start_ns))),
            ("duration_ns", of(|it| it.duration_ns)),
            ("layer", call(event.map(|it| it.call), 1)),
            ("call", call(event.map(|it| it.call), 0)),
            ("file_id", of(|it| Some(it.path.0.into()))),
            ("other_file_id", of(|it| Some(it.other_path?.0.into()))),
            ("offset", of(|it| it.offset)),
            ("bytes", of(|it| it.bytes)),
            ("requested", of(|it| it.requested)),
            ("errno", of(|it| it.duration_ns.map(|_| it.errno.into()))),
            ("buffered_calls", of(|it| Some(it.buffered_calls))),
            ("stack_id", of(|it| Some(it.stack?.0.into()))),
            ("span", self.name(event.and_then(|it| it.span))),
            (
                "mpi_call",
                call(event.and_then(|it| Some(it.mpi_call?.call)), 0),
            ),
            ("counted_ns", Cell::maybe(cost.map(|it| it.duration_ns))),
            ("counted_bytes", Cell::maybe(cost.map(Cost::bytes))),
        ]
    }

    pub(super) fn file(&self, row: Option<(PathId, Cost)>) -> Row<6> {
        let (id, cost) = row.unzip();
        let path = id.map(|id| labels::text(&self.catalog.paths[id.index()]));
        let cost = cost.unwrap_or_default();
        [
            ("file_id", Cell::maybe(id.map(|id| id.0))),
            ("path", Cell::text(path.as_deref())),
            ("calls", Cell::number(cost.calls)),
            ("duration_ns", Cell::number(cost.duration_ns)),
            ("bytes_read", Cell::number(cost.bytes_read)),
            ("bytes_written", Cell::number(cost.bytes_written)),
        ]
    }

    pub(super) fn span(&self, span: Option<&Span>) -> Row<10> {
        let of = |field: fn(&Span) -> Option<u64>| Cell::Number(span.and_then(field));
        let [pid, rank, host] = self.process(span.map(|it| it.process));
        [
            pid,
            rank,
            host,
            ("tid", of(|it| Some(it.tid.into()))),
            ("name", self.name(span.map(|it| it.name))),
            ("start_ns", of(|it| Some(it.start_ns))),
            ("duration_ns", of(|it| it.duration_ns)),
            ("depth", of(|it| Some(it.depth.into()))),
            ("round", of(|it| it.round)),
            ("clock", self.name(span.and_then(|it| it.clock))),
        ]
    }
}

/// A stack, a depth in it, the frame there, whether that is its site, and whether the stack is cut.
pub(super) fn frame(row: Option<(StackId, usize, StackFrame<'_>, bool, bool)>) -> Row<9> {
    let found = row.map(|row| row.2);
    let module = found
        .and_then(|it| it.module)
        .map(|it| labels::text(&it.path));
    [
        ("stack_id", Cell::maybe(row.map(|row| row.0.0))),
        ("depth", Cell::maybe(row.map(|row| row.1 as u64))),
        (
            "function",
            Cell::text(found.and_then(|it| it.frame.function.as_deref())),
        ),
        (
            "file",
            Cell::text(found.and_then(|it| it.frame.file.as_deref())),
        ),
        ("line", Cell::maybe(found.and_then(|it| it.frame.line))),
        ("module", Cell::text(module.as_deref())),
        ("address", Cell::maybe(found.map(|it| it.address))),
        ("is_site", Cell::Flag(row.is_some_and(|row| row.3))),
        ("stack_cut", Cell::Flag(row.is_some_and(|row| row.4))),
    ]
}
