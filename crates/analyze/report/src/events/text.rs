//! `--format text`: a sentence for the columns that have words of their own, and `name=value` for
//! any other that has a value.

use std::fmt::Write;
use std::io;
use std::ops::Index;

use wakeline_model::columns::{self, Column, Field, Rendered, arrange};
use wakeline_model::{Catalog, Event, Layer, Span, Stack, Value};

use super::cells::{Cell, Format, Frames, Syntax};
use super::line::Line;
use crate::escape;
use crate::text::words;

const WORDED: &str = "pid tid rank host start_ns duration_ns unfinished layer op call path \
    other_path offset bytes requested errno flags buffered_calls mpi_call mpi_call_number site \
    name id parent depth round";

static SYNTAX: Syntax = Syntax {
    text: |text| escape::name(text).into_owned(),
    site: |site| {
        site.map_or_else(String::new, |it| {
            format!("  at {}", words::site(it, usize::MAX))
        })
    },
    null: |_| String::new(),
};

pub(super) struct Text {
    event: Vec<Cell<Event>>,
    span: Vec<Cell<Span>>,
    site: Cell<Event>,
    frames: Option<Frames>,
    calls: Rendered<Box<str>>,
    callers: Rendered<Box<str>>,
    hosts: Rendered<Box<str>>,
    paths: Rendered<Box<str>>,
    names: Rendered<Box<str>>,
}

fn cells<R>(table: &[Column<R>]) -> Vec<Cell<R>> {
    let cell = |(name, field)| Cell::new(&SYNTAX, &format!(" {name}="), field);
    arrange(table, "", WORDED).into_iter().map(cell).collect()
}

impl Text {
    pub(super) fn new(with_stacks: bool) -> Self {
        let frame = |frame: &_| format!("        {}\n", words::site(frame, usize::MAX));
        Self {
            event: cells(columns::EVENT),
            span: cells(columns::SPAN),
            site: Cell::new(&SYNTAX, "", Field::Stack(|_, event| event.stack)),
            frames: with_stacks.then(|| Frames::new(frame, "")),
            calls: Rendered::default(),
            callers: Rendered::default(),
            hosts: Rendered::default(),
            paths: Rendered::default(),
            names: Rendered::default(),
        }
    }
}

fn name<'a>(
    rendered: &'a mut Rendered<Box<str>>,
    id: u32,
    texts: &impl Index<usize, Output: AsRef<[u8]>>,
) -> &'a str {
    rendered.get(id, || escape::name(texts[id as usize].as_ref()).into())
}

fn numbers<const N: usize>(line: &mut Line, numbers: [(&str, Option<u64>); N]) {
    for (key, value) in numbers {
        if let Some(value) = value {
            line.text(key).number(value);
        }
    }
}

impl Format for Text {
    fn header(&self) -> &str {
        "    Start (s)  Duration (s)      Pid      Tid  Call\n"
    }

    fn event(&mut self, line: &mut Line, catalog: &Catalog, event: &Event) {
        let process = &catalog.processes[event.process.index()];
        let call = &catalog.calls[event.call.index()];
        lead(
            line,
            event.start_ns,
            event.duration_ns,
            process.pid,
            event.tid,
        );
        line.text(self.calls.get(event.call.0, || {
            match (escape::prose(&call.name), call.op.name()) {
                (name, op) if name.contains(op) => format!("  {name} ").into(),
                (name, op) => format!("  {name} ({op}) ").into(),
            }
        }));
        line.text(name(&mut self.paths, event.path.0, &catalog.paths));
        if let Some(other) = event.other_path {
            line.text(" other=")
                .text(name(&mut self.paths, other.0, &catalog.paths));
        }
        let requested = event.requested.filter(|_| event.requested != event.bytes);
        numbers(
            line,
            [
                (" offset=", event.offset),
                (" bytes=", event.bytes),
                (" requested=", requested),
                (" buffered=", Some(event.buffered_calls).filter(|&n| n > 0)),
                (" rank=", process.rank.map(u64::from)),
            ],
        );
        if (process.rank.is_some() || catalog.run.ranks.is_some()) && !process.host.is_empty() {
            let host = || escape::prose(&process.host).into();
            line.text(" host=")
                .text(self.hosts.get(event.process.0, host));
        }
        if let Some(mpi) = event.parents.get(Layer::MpiIo) {
            let caller = || escape::prose(&catalog.calls[mpi.call.index()].name).into();
            match call.layer {
                Layer::MpiIo => line.text(" mpi_call="),
                _ => line
                    .text(" caused_by=")
                    .text(self.callers.get(mpi.call.0, caller)),
            };
            line.text("#").number(mpi.number.into());
        }
        if let Some(flags) = event.flags {
            let _ = write!(line, " flags={flags:#x}");
        }
        (self.event.iter_mut()).for_each(|cell| cell.write(line, catalog, event));
        if event.errno > 0 && event.duration_ns.is_some() {
            let error = io::Error::from_raw_os_error(event.errno.cast_signed());
            let _ = write!(line, " failed: {error}");
        }
        self.site.write(line, catalog, event);
        line.text("\n");
        if let (Some(frames), Some(stack)) = (&mut self.frames, event.stack)
            && frames.write(line, catalog, stack)
        {
            line.text("        ").text(Stack::CUT).text("\n");
        }
    }

    fn span(&mut self, line: &mut Line, catalog: &Catalog, span: &Span) {
        let process = &catalog.processes[span.process.index()];
        lead(line, span.start_ns, span.duration_ns, process.pid, span.tid);
        line.text("  span ")
            .text(name(&mut self.names, span.name.0, &catalog.names));
        line.text(" depth=").number(span.depth.into());
        numbers(
            line,
            [
                (" round=", span.round),
                (" rank=", process.rank.map(u64::from)),
            ],
        );
        (self.span.iter_mut()).for_each(|cell| cell.write(line, catalog, span));
        for attribute in &span.attributes {
            line.text(" ")
                .text(name(&mut self.names, attribute.key.0, &catalog.names))
                .text("=");
            match &attribute.value {
                Value::Bool(value) => _ = line.boolean(*value),
                Value::Integer(value) => _ = write!(line, "{value}"),
                Value::Float(value) => _ = write!(line, "{value:?}"),
                Value::Text(text) => _ = line.text(&escape::shell_word(text.as_bytes())),
            }
        }
        line.text("\n");
    }
}

/// What every line starts with.
fn lead(line: &mut Line, start_ns: u64, duration_ns: Option<u64>, pid: u32, tid: u32) {
    seconds(line, start_ns, 3);
    match duration_ns {
        Some(ns) => seconds(line.text(" "), ns, 3),
        None => _ = line.text("    unfinished"),
    }
    line.text(" ").padded(pid.into(), 8, b' ');
    line.text(" ").padded(tid.into(), 8, b' ');
}

fn seconds(line: &mut Line, ns: u64, whole_digits: usize) {
    line.padded(ns / 1_000_000_000, whole_digits, b' ');
    line.text(".").padded(ns % 1_000_000_000, 9, b'0');
}
