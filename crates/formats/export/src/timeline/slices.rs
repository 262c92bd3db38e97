//! Calls, spans and tasks as slices.

use wakeline_instrumentation::{Execution, TaskNode};
use wakeline_model::columns::{self, Column, Dictionary, Field, arrange};
use wakeline_model::{Catalog, Event, PathId, Span, StackId, Value};

use super::sink::{Argument, Slice};

/// What a slice's name, place and length show, and what its neighbours do.
const NO_ARGUMENTS: &str = "pid tid rank host start_ns duration_ns unfinished layer op call \
    requested flags mpi_call mpi_call_number span name id parent depth clock";

pub(super) struct Slices<'a> {
    catalog: &'a Catalog,
    with_stacks: bool,
    event: Vec<Column<Event>>,
    span: Vec<Column<Span>>,
}

/// Appends the columns that have a value, but not the two that are nearly always 0 while they are.
#[inline(always)]
fn add_arguments<'a, R>(
    arguments: &mut Vec<(&'a str, Argument<'a>)>,
    columns: &[Column<R>],
    catalog: &'a Catalog,
    stack: Option<StackId>,
    record: &R,
) {
    for &(name, field) in columns {
        let value = match field {
            Field::Integer(get) => get(catalog, record)
                .filter(|&number| number > 0 || !matches!(name, "errno" | "buffered_calls"))
                .map(Argument::Unsigned),
            Field::Bool(get) => get(catalog, record).map(Argument::Bool),
            Field::Text(Dictionary::Paths, get) => {
                get(catalog, record).map(PathId).map(Argument::Path)
            }
            Field::Text(dictionary, get) => get(catalog, record)
                .and_then(|id| str::from_utf8(dictionary.text(catalog, id)).ok())
                .map(Argument::Text),
            Field::Stack(_) => stack.map(Argument::Site),
        };
        if let Some(value) = value {
            arguments.push((name, value));
        }
    }
}

impl<'a> Slices<'a> {
    pub(super) fn new(catalog: &'a Catalog, with_stacks: bool) -> Self {
        Self {
            catalog,
            with_stacks,
            event: arrange(columns::EVENT, "", NO_ARGUMENTS),
            span: arrange(columns::SPAN, "", NO_ARGUMENTS),
        }
    }

    /// Fills a slice that only ever holds calls, which spares each of them an allocation.
    #[inline]
    pub(super) fn call(&self, event: &Event, slice: &mut Slice<'a>) {
        let call = &self.catalog.calls[event.call.index()];
        (slice.name, slice.category) = (&call.name, call.layer.name());
        slice.start_ns = event.start_ns;
        slice.end_ns = event
            .duration_ns
            .map(|ns| event.start_ns.saturating_add(ns));
        slice.stack = event.stack.filter(|_| self.with_stacks);
        slice.arguments.clear();
        add_arguments(
            &mut slice.arguments,
            &self.event,
            self.catalog,
            slice.stack,
            event,
        );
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
        let mut arguments = Vec::with_capacity(2 + span.attributes.len());
        add_arguments(&mut arguments, &self.span, self.catalog, None, span);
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
