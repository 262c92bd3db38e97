//! The table of calls, with the names of `wakeline events`.

use std::sync::Arc;

use wakeline_input::Input;
use wakeline_model::columns::{self, Field, Rendered};
use wakeline_model::{Catalog, Event, Source, StackFrame};
use wakeline_summary::{Filter, TimeOrder};

use super::table::Column;

/// It must not outlive the [`Events`] that gave it.
pub(super) struct Row {
    catalog: &'static Catalog,
    event: Event,
    site: Option<StackFrame<'static>>,
}

pub(super) struct Events {
    order: TimeOrder<'static>,
    catalog: &'static Catalog,
    sites: Rendered<Option<StackFrame<'static>>>,
    /// What the other fields borrow from, and so the last to be dropped.
    _input: Arc<Input>,
}

// SAFETY: only the order's progress callback is not known to be `Send`, and it holds nothing.
unsafe impl Send for Events {}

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
            sites: Rendered::default(),
            _input: input,
        }
    }
}

impl Iterator for Events {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let (catalog, event) = (self.catalog, self.order.next()?);
        let site = (event.stack).and_then(|id| *self.sites.get(id.0, || catalog.site(id)));
        Some(Row {
            catalog,
            event,
            site,
        })
    }
}

#[rustfmt::skip]
pub(super) fn columns() -> Vec<Column<Row>> {
    type It = Column<Row>;
    let expand = |&(name, field): &columns::Column<Event>| match field {
        Field::Integer(get) => vec![It::integer(name, move |row| get(row.catalog, &row.event))],
        Field::Bool(get) => vec![It::boolean(name, move |row| get(row.catalog, &row.event))],
        Field::Text(dictionary, get) => vec![It::text(name, move |row| {
            Some(dictionary.text(row.catalog, get(row.catalog, &row.event)?))
        })],
        Field::Stack(_) => vec![
            It::text("function", |row| row.site?.frame.function.as_deref().map(str::as_bytes)),
            It::text("file", |row| row.site?.frame.file.as_deref().map(str::as_bytes)),
            It::integer("line", |row| row.site?.frame.line.map(u64::from)),
            It::text("module", |row| Some(&row.site?.module?.path)),
            It::integer("address", |row| Some(row.site?.address)),
            It::boolean("stack_cut", |row| Some(row.catalog.stacks[row.event.stack?.index()].cut)),
        ],
    };
    columns::EVENT.iter().flat_map(expand).collect()
}
