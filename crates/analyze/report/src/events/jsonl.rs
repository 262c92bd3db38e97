//! `--format jsonl`.

use wakeline_model::{Catalog, Event, Span};

use super::cells::{Cells, Format, Frames, Syntax};
use super::line::Line;
use crate::json::encode;
use crate::json::parts::{Frame, Name};
use crate::json::span_io::encode_attributes;

static SYNTAX: Syntax = Syntax {
    text: |text| encode(&Name(text)),
    site: |site| encode(&site.map(Frame::from)),
    null: |prefix| format!("{prefix}null"),
};

pub(super) struct JsonLines {
    event: Cells<Event>,
    span: Cells<Span>,
    frames: Option<Frames>,
}

impl JsonLines {
    pub(super) fn new(with_stacks: bool) -> Self {
        let key = |name: &str| Some(format!(r#","{name}":"#));
        Self {
            event: Cells::new(&SYNTAX, key),
            span: Cells::new(&SYNTAX, key),
            frames: with_stacks.then(|| Frames::new(|frame| encode(&Frame::from(frame)), ",")),
        }
    }
}

impl Format for JsonLines {
    fn header(&self) -> &str {
        ""
    }

    fn event(&mut self, line: &mut Line, catalog: &Catalog, event: &Event) {
        self.event
            .write(line.text(r#"{"kind":"io""#), catalog, event);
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
        self.span
            .write(line.text(r#"{"kind":"span""#), catalog, span);
        let attributes = encode_attributes(catalog, span);
        line.text(r#","attributes":"#).text(&attributes).text("}\n");
    }
}
