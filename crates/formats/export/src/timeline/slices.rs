//! Calls, spans and tasks as slices.

use wakeline_instrumentation::{Execution, TaskNode};
use wakeline_model::columns::{self, Column, Dictionary, Field, Rendered, arrange};
use wakeline_model::{Catalog, Event, Span, Value};

use super::sink::{Argument, Slice};
use crate::labels;

/// What a slice's name, place and length show, and what its neighbours do.
const NO_ARGUMENTS: &str = "pid tid rank host start_ns duration_ns unfinished layer op call \
    requested flags mpi_call mpi_call_number span name id parent depth clock";

/// These are left out when they are 0, as they nearly always are.
const RARE: [&str; 2] = ["errno", "buffered_calls"];

pub(super) struct Slices<'a> {
    catalog: &'a Catalog,
    with_stacks: bool,
    event: Vec<Column<Event>>,
    span: Vec<Column<Span>>,
    paths: Vec<Box<str>>,
    /// The text of the site and of the whole stack.
    stacks: Rendered<(Box<str>, Box<str>)>,
}

/// The tables that shared texts come from.
enum Table {
    Path,
    Site,
    Stack,
}

fn shared(table: Table, id: u32, text: &str) -> Argument<'_> {
    Argument::Shared(u64::from(id) * 3 + table as u64 + 1, text)
}

/// The columns that have a value.
fn arguments<'a, R>(
    columns: &[Column<R>],
    catalog: &'a Catalog,
    paths: &'a [Box<str>],
    site: Option<Argument<'a>>,
    record: &R,
) -> Vec<(&'a str, Argument<'a>)> {
    let mut arguments = Vec::with_capacity(columns.len());
    for &(name, field) in columns {
        let value = match field {
            Field::Integer(get) => get(catalog, record)
                .filter(|&number| number > 0 || !RARE.contains(&name))
                .map(Argument::Unsigned),
            Field::Bool(get) => get(catalog, record).map(Argument::Bool),
            Field::Text(Dictionary::Paths, get) => {
                get(catalog, record).map(|id| shared(Table::Path, id, &paths[id as usize]))
            }
            Field::Text(dictionary, get) => get(catalog, record)
                .and_then(|id| str::from_utf8(dictionary.text(catalog, id)).ok())
                .map(Argument::Text),
            Field::Stack(_) => site,
        };
        if let Some(value) = value {
            arguments.push((name, value));
        }
    }
    arguments
}

impl<'a> Slices<'a> {
    pub(super) fn new(catalog: &'a Catalog, with_stacks: bool) -> Self {
        Self {
            catalog,
            with_stacks,
            event: arrange(columns::EVENT, "", NO_ARGUMENTS),
            span: arrange(columns::SPAN, "", NO_ARGUMENTS),
            paths: catalog
                .paths
                .iter()
                .map(|path| labels::text(path).into())
                .collect(),
            stacks: Rendered::default(),
        }
    }

    pub(super) fn call(&mut self, event: &Event) -> Slice<'_> {
        let catalog = self.catalog;
        let describe = |id| {
            let frames: Vec<_> = catalog
                .frames_with_cut(id)
                .map(|it| labels::frame(&it))
                .collect();
            let site = catalog.site(id).map(|it| labels::frame(&it));
            (site.unwrap_or_default().into(), frames.join("\n").into())
        };
        let stack = event.stack.filter(|_| self.with_stacks);
        let texts = stack.map(|id| (id, self.stacks.get(id.0, || describe(id))));
        let site = texts.map(|(id, (site, _))| shared(Table::Site, id.0, site));
        let call = &catalog.calls[event.call.index()];
        Slice {
            name: &call.name,
            category: call.layer.name(),
            start_ns: event.start_ns,
            end_ns: event
                .duration_ns
                .map(|ns| event.start_ns.saturating_add(ns)),
            arguments: arguments(&self.event, catalog, &self.paths, site, event),
            stack: texts.map(|(id, (_, frames))| (id, shared(Table::Stack, id.0, frames))),
            ..Slice::default()
        }
    }

    /// `origin_ns` is the time on the span's clock that is drawn as 0.
    pub(super) fn span<'s>(&'s self, span: &'s Span, origin_ns: u64) -> Slice<'s> {
        let names = &self.catalog.names;
        let attributes = span.attributes.iter().map(|attribute| {
            let value = match &attribute.value {
                Value::Bool(value) => Argument::Bool(*value),
                Value::Integer(value) => Argument::Signed(*value),
                Value::Float(value) => Argument::Float(*value),
                Value::Text(value) => Argument::Text(value),
            };
            (names[attribute.key.index()].as_str(), value)
        });
        let own_start = span
            .clock
            .map(|_| ("clock_start_ns", Argument::Unsigned(span.start_ns)));
        let mut arguments = arguments(&self.span, self.catalog, &self.paths, None, span);
        arguments.extend(own_start.into_iter().chain(attributes));
        let start_ns = span.start_ns - origin_ns;
        Slice {
            name: &names[span.name.index()],
            category: "span",
            start_ns,
            end_ns: span.duration_ns.map(|ns| start_ns.saturating_add(ns)),
            arguments,
            ..Slice::default()
        }
    }

    pub(super) fn task(
        &self,
        task: &TaskNode,
        ran: &Execution,
        flows_out: Vec<u64>,
        flows_in: Vec<u64>,
    ) -> Slice<'a> {
        Slice {
            name: &self.catalog.names[task.name.index()],
            category: "task",
            start_ns: ran.start_ns,
            end_ns: ran.duration_ns.map(|_| ran.end_ns),
            arguments: vec![("number", Argument::Unsigned(task.number))],
            stack: None,
            flows_out,
            flows_in,
        }
    }
}
