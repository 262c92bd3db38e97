//! `--format jsonl`.

use wakeline_model::columns::{self, Column};
use wakeline_model::{Catalog, Event, Span};

use super::line::{Cell, Format, Frames, Line, Syntax, write_cells};
use crate::json::encode;
use crate::json::parts::{Frame, Name};
use crate::json::span_io::encode_attributes;

static SYNTAX: Syntax = Syntax {
    text: |text| encode(&Name(text)),
    site: |site| encode(&site.map(Frame::from)),
    null: |prefix| format!("{prefix}null"),
};

pub(super) struct JsonLines {
    event: Vec<Cell<Event>>,
    span: Vec<Cell<Span>>,
    frames: Option<Frames>,
}

fn cells<R>(table: &[Column<R>]) -> Vec<Cell<R>> {
    let cell = |&(name, field)| Cell::new(&SYNTAX, &format!(r#","{name}":"#), field);
    table.iter().map(cell).collect()
}

impl JsonLines {
    pub(super) fn new(with_stacks: bool) -> Self {
        Self {
            event: cells(columns::EVENT),
            span: cells(columns::SPAN),
            frames: with_stacks.then(|| Frames::new(|frame| encode(&Frame::from(frame)), ",")),
        }
    }
}

impl Format for JsonLines {
    fn header(&self) -> &str {
        ""
    }

    fn event(&mut self, line: &mut Line, catalog: &Catalog, event: &Event) {
        write_cells(
            &mut self.event,
            line.text(r#"{"kind":"io""#),
            catalog,
            event,
        );
        match (&mut self.frames, event.stack) {
            (None, _) => {}
            (Some(frames), Some(stack)) => {
                let cut = frames.write(line.text(r#","stack":["#), catalog, stack);
                line.text(r#"],"stack_cut":"#).boolean(cut);
            }
            (Some(_), None) => _ = line.text(r#","stack":null,"stack_cut":null"#),
        }
        line.text("}\n");
    }

    fn span(&mut self, line: &mut Line, catalog: &Catalog, span: &Span) {
        write_cells(
            &mut self.span,
            line.text(r#"{"kind":"span""#),
            catalog,
            span,
        );
        let attributes = encode_attributes(catalog, span);
        line.text(r#","attributes":"#).text(&attributes).text("}\n");
    }
}
