//! The table of calls, with the names of `wakeline events`.

use std::sync::Arc;

use wakeline_input::Input;
use wakeline_model::{Call, Catalog, Event, Process, Source, StackFrame};
use wakeline_summary::{Filter, TimeOrder};

use super::column::Column;
use super::column::Field::{Bool, Integer, Text};

/// It must not outlive the [`Events`] that gave it.
pub(super) struct Row {
    catalog: &'static Catalog,
    event: Event,
    site: Option<StackFrame<'static>>,
}

impl Row {
    fn process(&self) -> &Process {
        &self.catalog.processes[self.event.process.index()]
    }

    fn call(&self) -> &Call {
        &self.catalog.calls[self.event.call.index()]
    }
}

pub(super) struct Events {
    order: TimeOrder<'static>,
    catalog: &'static Catalog,
    /// By stack, once it is known.
    sites: Vec<Option<Option<StackFrame<'static>>>>,
    /// What the other fields borrow from, and so the last to be dropped.
    _input: Arc<Input>,
}

impl Events {
    /// # Safety
    ///
    /// No row is kept after the iterator is dropped.
    pub unsafe fn new(input: Arc<Input>, filter: &Filter) -> Self {
        // SAFETY: the input stays in place in its `Arc`, which outlives every borrower.
        let source: &'static dyn Source = unsafe { &*Arc::as_ptr(&input) }.source();
        Self {
            order: TimeOrder::new(source, filter, &|_| {}),
            catalog: source.catalog(),
            sites: vec![None; source.catalog().stacks.len()],
            _input: input,
        }
    }
}

impl Iterator for Events {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let (catalog, event) = (self.catalog, self.order.next()?);
        let site = (event.stack)
            .and_then(|id| *self.sites[id.index()].get_or_insert_with(|| catalog.site(id)));
        Some(Row {
            catalog,
            event,
            site,
        })
    }
}

#[rustfmt::skip]
pub(super) fn columns() -> Vec<Column<Row>> {
    vec![
        (c"pid", Integer(|row| Some(row.process().pid.into()))),
        (c"tid", Integer(|row| Some(row.event.tid.into()))),
        (c"rank", Integer(|row| row.process().rank.map(u64::from))),
        (c"host", Text(|row| Some(row.process().host.as_bytes()).filter(|it| !it.is_empty()))),
        (c"start_ns", Integer(|row| Some(row.event.start_ns))),
        (c"duration_ns", Integer(|row| row.event.duration_ns)),
        (c"unfinished", Bool(|row| Some(row.event.duration_ns.is_none()))),
        (c"layer", Text(|row| Some(row.call().layer.name().as_bytes()))),
        (c"op", Text(|row| Some(row.call().op.name().as_bytes()))),
        (c"call", Text(|row| Some(row.call().name.as_bytes()))),
        (c"path", Text(|row| Some(&row.catalog.paths[row.event.path.index()]))),
        (c"other_path", Text(|row| Some(&row.catalog.paths[row.event.other_path?.index()]))),
        (c"offset", Integer(|row| row.event.offset)),
        (c"bytes", Integer(|row| row.event.bytes)),
        (c"requested", Integer(|row| row.event.requested)),
        (c"errno", Integer(|row| row.event.duration_ns.map(|_| row.event.errno.into()))),
        (c"flags", Integer(|row| row.event.flags.map(u64::from))),
        (c"buffered_calls", Integer(|row| Some(row.event.buffered_calls))),
        (c"mpi_call", Text(|row| {
            Some(row.catalog.calls[row.event.mpi_call?.call.index()].name.as_bytes())
        })),
        (c"mpi_call_number", Integer(|row| Some(row.event.mpi_call?.number.into()))),
        (c"span", Text(|row| Some(row.catalog.names[row.event.span?.index()].as_bytes()))),
        (c"function", Text(|row| row.site?.frame.function.as_deref().map(str::as_bytes))),
        (c"file", Text(|row| row.site?.frame.file.as_deref().map(str::as_bytes))),
        (c"line", Integer(|row| row.site?.frame.line.map(u64::from))),
        (c"module", Text(|row| Some(&row.site?.module?.path))),
        (c"address", Integer(|row| Some(row.site?.address))),
        (c"stack_cut", Bool(|row| Some(row.catalog.stacks[row.event.stack?.index()].cut))),
    ]
}
