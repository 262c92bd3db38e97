//! Events and spans, one at a time, as text, JSON lines or CSV.

mod csv;
mod jsonl;
mod names;
mod text;

use std::io::{self, Write};

use wakeline_model::{Call, Catalog, Event, Span};
use wakeline_summary::Site;

use names::Names;

/// How events are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventFormat {
    /// Lines for people.
    Text,
    /// One JSON object a line.
    JsonLines,
    /// One row a line, after a header.
    Csv,
}

/// What a format has to say. Only `event` and `span` run for every record; the rest is rendered once.
struct Syntax {
    header: fn(with_stacks: bool) -> String,
    path: fn(&[u8]) -> String,
    /// A host or an MPI-IO function. It is empty if unknown.
    word: fn(&str) -> String,
    call: fn(&Call) -> String,
    site: fn(Option<&Site>) -> String,
    /// One frame of a stack, followed by a separator.
    frame: fn(&Site) -> String,
    event: fn(&mut Line, &mut Names<'_>, &Event, with_stacks: bool),
    span: fn(&mut Line, &mut Names<'_>, &Span, with_stacks: bool),
}

/// Writes the events of one catalog.
pub struct EventWriter<'a, W> {
    out: W,
    syntax: &'static Syntax,
    names: Names<'a>,
    with_stacks: bool,
    line: Line,
}

impl<'a, W: Write> EventWriter<'a, W> {
    /// Writes the format's header, if it has one.
    ///
    /// # Errors
    ///
    /// Writing to `out` failed.
    pub fn new(
        mut out: W,
        catalog: &'a Catalog,
        format: EventFormat,
        with_stacks: bool,
    ) -> io::Result<Self> {
        let syntax = match format {
            EventFormat::Text => &text::SYNTAX,
            EventFormat::JsonLines => &jsonl::SYNTAX,
            EventFormat::Csv => &csv::SYNTAX,
        };
        out.write_all((syntax.header)(with_stacks).as_bytes())?;
        Ok(Self {
            out,
            syntax,
            names: Names::new(catalog, syntax),
            with_stacks,
            line: Line::default(),
        })
    }

    /// Writes one event.
    ///
    /// # Errors
    ///
    /// Writing failed.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        self.line.0.clear();
        (self.syntax.event)(&mut self.line, &mut self.names, event, self.with_stacks);
        self.out.write_all(self.line.0.as_bytes())
    }

    /// Writes one span.
    ///
    /// # Errors
    ///
    /// Writing failed.
    pub fn write_span(&mut self, span: &Span) -> io::Result<()> {
        self.line.0.clear();
        (self.syntax.span)(&mut self.line, &mut self.names, span, self.with_stacks);
        self.out.write_all(self.line.0.as_bytes())
    }
}

/// One event's output. It avoids `format!`, which would take most of the time.
#[derive(Default)]
struct Line(String);

impl Line {
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.push_str(text);
        self
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    fn number_or(&mut self, number: Option<impl itoa::Integer>, absent: &str) -> &mut Self {
        match number {
            Some(number) => self.number(number),
            None => self.text(absent),
        }
    }

    fn boolean(&mut self, value: bool) -> &mut Self {
        self.text(if value { "true" } else { "false" })
    }

    fn drop_suffix(&mut self, suffix: &str) -> &mut Self {
        if self.0.ends_with(suffix) {
            self.0.truncate(self.0.len() - suffix.len());
        }
        self
    }
}

/// An unfinished call has neither failed nor succeeded.
fn errno(event: &Event) -> Option<u32> {
    event.duration_ns.map(|_| event.errno)
}
