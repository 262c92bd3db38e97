//! `--format text`.

use std::fmt::Write;
use std::io;

use wakeline_model::{Event, Layer, Span, Stack, Value};

use super::{Line, Names, Syntax, errno};
use crate::escape;
use crate::text::words;

pub(super) const SYNTAX: Syntax = Syntax {
    header: |_| "    Start (s)  Duration (s)      Pid      Tid  Call\n".to_owned(),
    path: |path| escape::name(path).into_owned(),
    word: |word| escape::prose(word).into_owned(),
    call: |call| {
        let name = escape::prose(&call.name);
        match call.op.name() {
            op if name.contains(op) => name.into_owned(),
            op => format!("{name} ({op})"),
        }
    },
    site: |site| {
        site.map_or_else(String::new, |it| {
            format!("  at {}", words::site(it, usize::MAX))
        })
    },
    frame: |frame| format!("        {}\n", words::site(frame, usize::MAX)),
    event,
    span,
};

fn event(line: &mut Line, names: &mut Names<'_>, event: &Event, with_stacks: bool) {
    let process = &names.catalog.processes[event.process.index()];
    columns(
        line,
        event.start_ns,
        event.duration_ns,
        process.pid,
        event.tid,
    );
    line.text("  ").text(names.call(event.call));
    line.text(" ").text(names.path(event.path));
    if let Some(other) = event.other_path {
        line.text(" other=").text(names.path(other));
    }
    let requested = event.requested.filter(|_| event.requested != event.bytes);
    for (key, value) in [
        (" offset=", event.offset),
        (" bytes=", event.bytes),
        (" requested=", requested),
        (" buffered=", Some(event.buffered_calls).filter(|&n| n > 0)),
        (" rank=", process.rank.map(u64::from)),
    ] {
        if let Some(value) = value {
            line.text(key).number(value);
        }
    }
    let is_parallel = process.rank.is_some() || names.catalog.run.ranks.is_some();
    if is_parallel && !process.host.is_empty() {
        line.text(" host=").text(names.host(event.process));
    }
    if let Some(mpi) = event.mpi_call {
        match names.catalog.calls[event.call.index()].layer {
            Layer::MpiIo => line.text(" mpi_call="),
            _ => line.text(" caused_by=").text(names.call_name(mpi.call)),
        };
        line.text("#").number(mpi.number);
    }
    if let Some(flags) = event.flags {
        let _ = write!(line.0, " flags={flags:#x}");
    }
    if let Some(span) = event.span {
        line.text(" span=").text(names.name(span));
    }
    if let Some(errno @ 1..) = errno(event) {
        let error = io::Error::from_raw_os_error(errno.cast_signed());
        let _ = write!(line.0, " failed: {error}");
    }
    line.text(names.site(event.stack)).text("\n");
    if let Some(stack) = event.stack.filter(|_| with_stacks)
        && names.frames(line, stack)
    {
        line.text("        ").text(Stack::CUT).text("\n");
    }
}

fn span(line: &mut Line, names: &mut Names<'_>, span: &Span, _with_stacks: bool) {
    let process = &names.catalog.processes[span.process.index()];
    columns(line, span.start_ns, span.duration_ns, process.pid, span.tid);
    line.text("  span ").text(names.name(span.name));
    line.text(" depth=").number(span.depth);
    for (key, value) in [
        (" round=", span.round),
        (" rank=", process.rank.map(u64::from)),
    ] {
        if let Some(value) = value {
            line.text(key).number(value);
        }
    }
    if let Some(clock) = span.clock {
        line.text(" clock=").text(names.name(clock));
    }
    for attribute in &span.attributes {
        line.text(" ").text(names.name(attribute.key)).text("=");
        match &attribute.value {
            Value::Bool(value) => _ = line.boolean(*value),
            Value::Integer(value) => _ = line.number(*value),
            Value::Float(value) => _ = write!(line.0, "{value:?}"),
            Value::Text(text) => _ = line.text(&escape::shell_word(text.as_bytes())),
        }
    }
    line.text("\n");
}

/// What every line starts with.
fn columns(line: &mut Line, start_ns: u64, duration_ns: Option<u64>, pid: u32, tid: u32) {
    seconds(line, start_ns, 3);
    match duration_ns {
        Some(ns) => seconds(line.text(" "), ns, 3),
        None => _ = line.text("    unfinished"),
    }
    padded(line.text(" "), pid.into(), 8, ' ');
    padded(line.text(" "), tid.into(), 8, ' ');
}

fn seconds(line: &mut Line, ns: u64, whole_digits: usize) {
    padded(line, ns / 1_000_000_000, whole_digits, ' ');
    padded(line.text("."), ns % 1_000_000_000, 9, '0');
}

fn padded(line: &mut Line, number: u64, width: usize, fill: char) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    (line.0).extend(std::iter::repeat_n(
        fill,
        width.saturating_sub(digits.len()),
    ));
    line.text(digits);
}
