//! `--format csv`. Events and spans share one header, and new columns go at its end.

use wakeline_model::columns;
use wakeline_model::{Catalog, Event, Span};
use wakeline_summary::Site;

use super::cells::{Cells, Format, Frames, Record, Syntax};
use super::line::Line;
use crate::escape;
use crate::json::span_io::encode_attributes;
use crate::text::words;

/// The released headings, in three runs. `--stacks` adds its two after the first, and `attributes`
/// ends the second. The third is whatever the tables have gained since. Each keeps the tables' order.
const RELEASED: [&str; 2] = [
    "pid tid rank start_ns duration_ns unfinished layer op call path other_path offset bytes \
     requested errno flags buffered_calls site",
    "host mpi_call mpi_call_number span span_id parent_id depth round clock",
];

static SYNTAX: Syntax = Syntax {
    text: field,
    site: |site| site.map_or_else(|| ",,,,".to_owned(), site_fields),
    null: str::to_owned,
};

fn field(name: &[u8]) -> String {
    escape::csv(&escape::name(name))
}

fn site_fields(site: &Site) -> String {
    format!(
        "{},{},{},{},{}",
        field(site.function.as_deref().unwrap_or_default().as_bytes()),
        field(site.file.as_deref().unwrap_or_default().as_bytes()),
        site.line.map(|line| line.to_string()).unwrap_or_default(),
        field(site.module.as_deref().unwrap_or_default()),
        site.address,
    )
}

/// A span's own names would be ambiguous beside an event's.
fn heading(column: &str) -> &str {
    match column {
        "name" => "span",
        "id" => "span_id",
        "parent" => "parent_id",
        other => other,
    }
}

/// The cells of one run, and the commas of the empty fields that end it.
struct Run<R>(Cells<R>, String);

impl<R: Record> Run<R> {
    fn new(mut headings: &[&str]) -> Self {
        let commas = |empty: &[&str]| -> String {
            let fields = empty
                .iter()
                .map(|&it| if it == "site" { ",,,,," } else { "," });
            fields.collect()
        };
        let cells = Cells::new(&SYNTAX, |name| {
            let (skipped, rest) =
                headings.split_at(headings.iter().position(|&it| it == heading(name))?);
            headings = &rest[1..];
            Some(commas(skipped) + ",")
        });
        Self(cells, commas(headings))
    }

    #[inline(always)]
    fn write(&mut self, line: &mut Line, catalog: &Catalog, record: &R) {
        if !self.0.is_empty() {
            self.0.write(line, catalog, record);
        }
        if !self.1.is_empty() {
            line.text(&self.1);
        }
    }
}

pub(super) struct Csv {
    header: String,
    event: [Run<Event>; 3],
    span: [Run<Span>; 3],
    frames: Option<Frames>,
}

impl Csv {
    pub(super) fn new(with_stacks: bool) -> Self {
        let [first, second] = RELEASED.map(|run| run.split_whitespace().collect::<Vec<_>>());
        let mut added = Vec::new();
        let of_events = columns::EVENT.iter().map(|column| column.0);
        for name in of_events.chain(columns::SPAN.iter().map(|column| heading(column.0))) {
            if !first.contains(&name) && !second.contains(&name) && !added.contains(&name) {
                added.push(name);
            }
        }
        let stack: &[_] = if with_stacks {
            &["stack", "stack_cut"]
        } else {
            &[]
        };
        let header = [&["kind"], &*first, stack, &second, &["attributes"], &added].concat();
        let runs = [&first, &second, &added];
        let frame = |frame: &Site| words::site(frame, usize::MAX).replace('"', "\"\"");
        Self {
            header: header
                .join(",")
                .replace(",site,", ",function,file,line,module,address,")
                + "\n",
            event: runs.map(|run| Run::new(run)),
            span: runs.map(|run| Run::new(run)),
            frames: with_stacks.then(|| Frames::new(frame, " <- ")),
        }
    }
}

impl Format for Csv {
    fn header(&self) -> &str {
        &self.header
    }

    fn event(&mut self, line: &mut Line, catalog: &Catalog, event: &Event) {
        let [first, second, added] = &mut self.event;
        first.write(line.text("io"), catalog, event);
        match (&mut self.frames, event.stack) {
            (None, _) => {}
            (Some(frames), Some(stack)) => {
                let start = line.text(",\"").len;
                let cut = frames.write(line, catalog, stack);
                let field = &line.bytes()[start..];
                // Only its start can make a formula of a field.
                if !matches!(field.first(), Some(b'/' | b'A'..=b'z'))
                    && escape::needs_apostrophe(&String::from_utf8_lossy(field))
                {
                    line.text("'").bytes()[start..].rotate_right(1);
                }
                line.text("\",").boolean(cut);
            }
            (Some(_), None) => _ = line.text(",,"),
        }
        second.write(line, catalog, event);
        added.write(line.text(","), catalog, event);
        line.text("\n");
    }

    fn span(&mut self, line: &mut Line, catalog: &Catalog, span: &Span) {
        let [first, second, added] = &mut self.span;
        first.write(line.text("span"), catalog, span);
        second.write(
            line.text(if self.frames.is_some() { ",," } else { "" }),
            catalog,
            span,
        );
        line.text(",")
            .text(&escape::csv(&encode_attributes(catalog, span)));
        added.write(line, catalog, span);
        line.text("\n");
    }
}
