//! Events and spans, one at a time, as text, JSON lines or CSV.

mod cells;
mod csv;
mod jsonl;
mod line;
mod text;

use std::io::{self, Write};

use wakeline_model::{Catalog, Event, Span};

use cells::Format;
use line::Line;

const BUFFER_BYTES: usize = 64 << 10;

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

/// Writes the events of one catalog, through a buffer that [`Self::finish`] empties.
pub struct EventWriter<'a, W> {
    out: W,
    catalog: &'a Catalog,
    format: Box<dyn Format>,
    line: Line,
}

impl<'a, W: Write> EventWriter<'a, W> {
    /// Writes the format's header, if it has one.
    pub fn new(
        mut out: W,
        catalog: &'a Catalog,
        format: EventFormat,
        with_stacks: bool,
    ) -> io::Result<Self> {
        let format: Box<dyn Format> = match format {
            EventFormat::Text => Box::new(text::Text::new(with_stacks)),
            EventFormat::JsonLines => Box::new(jsonl::JsonLines::new(with_stacks)),
            EventFormat::Csv => Box::new(csv::Csv::new(with_stacks)),
        };
        out.write_all(format.header().as_bytes())?;
        Ok(Self {
            out,
            catalog,
            format,
            line: Line::default(),
        })
    }

    /// Writes what is still in the buffer.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush_from(0)
    }

    fn flush_from(&mut self, least_bytes: usize) -> io::Result<()> {
        if self.line.len >= least_bytes {
            self.out.write_all(self.line.bytes())?;
            self.line.len = 0;
        }
        Ok(())
    }

    /// Writes one event.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        self.format.event(&mut self.line, self.catalog, event);
        self.flush_from(BUFFER_BYTES)
    }

    /// Writes one span.
    pub fn write_span(&mut self, span: &Span) -> io::Result<()> {
        self.format.span(&mut self.line, self.catalog, span);
        self.flush_from(BUFFER_BYTES)
    }
}
