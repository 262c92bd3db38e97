//! Calls, spans and tasks as slices.

use wakeline_instrumentation::{Execution, TaskNode};
use wakeline_model::{Catalog, Event, PathId, Span, StackId, Value};

use super::sink::{Argument, Slice};
use crate::labels;

pub(super) struct Slices<'a> {
    catalog: &'a Catalog,
    with_stacks: bool,
    paths: Vec<Box<str>>,
    /// The text of the site and of the whole stack, made when first needed.
    stacks: Vec<Option<(Box<str>, Box<str>)>>,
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

impl<'a> Slices<'a> {
    pub(super) fn new(catalog: &'a Catalog, with_stacks: bool) -> Self {
        Self {
            catalog,
            with_stacks,
            paths: catalog
                .paths
                .iter()
                .map(|path| labels::text(path).into())
                .collect(),
            stacks: vec![None; catalog.stacks.len()],
        }
    }

    fn describe_stack(&mut self, stack: StackId) {
        self.stacks[stack.index()].get_or_insert_with(|| {
            let frames: Vec<_> = self
                .catalog
                .frames_with_cut(stack)
                .map(|it| labels::frame(&it))
                .collect();
            let site = self.catalog.site(stack).map(|it| labels::frame(&it));
            (site.unwrap_or_default().into(), frames.join("\n").into())
        });
    }

    pub(super) fn call(&mut self, event: &Event) -> Slice<'_> {
        let stack = event.stack.filter(|_| self.with_stacks);
        stack
            .into_iter()
            .for_each(|stack| self.describe_stack(stack));
        let texts = stack.and_then(|id| Some((id, self.stacks[id.index()].as_ref()?)));
        let call = &self.catalog.calls[event.call.index()];
        let path = |id: PathId| shared(Table::Path, id.0, &self.paths[id.index()]);
        let above_zero = |number| (number > 0).then_some(Argument::Unsigned(number));
        let arguments = [
            ("path", Some(path(event.path))),
            ("other_path", event.other_path.map(path)),
            ("offset", event.offset.map(Argument::Unsigned)),
            ("bytes", event.bytes.map(Argument::Unsigned)),
            ("errno", above_zero(event.errno.into())),
            ("buffered_calls", above_zero(event.buffered_calls)),
            (
                "site",
                texts.map(|(id, (site, _))| shared(Table::Site, id.0, site)),
            ),
        ];
        Slice {
            name: &call.name,
            category: call.layer.name(),
            start_ns: event.start_ns,
            end_ns: event
                .duration_ns
                .map(|ns| event.start_ns.saturating_add(ns)),
            arguments: arguments
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?)))
                .collect(),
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
        let round = span.round.map(|round| ("round", Argument::Unsigned(round)));
        let own_start = span
            .clock
            .map(|_| ("clock_start_ns", Argument::Unsigned(span.start_ns)));
        let start_ns = span.start_ns - origin_ns;
        Slice {
            name: &names[span.name.index()],
            category: "span",
            start_ns,
            end_ns: span.duration_ns.map(|ns| start_ns.saturating_add(ns)),
            arguments: round
                .into_iter()
                .chain(own_start)
                .chain(attributes)
                .collect(),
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
