//! One record's line, and the writing of columns into it.

use wakeline_model::columns::{Field, Rendered};
use wakeline_model::{Catalog, Event, Span, StackId};
use wakeline_summary::Site;

pub(super) trait Format {
    fn header(&self) -> &str;
    fn event(&mut self, line: &mut Line, catalog: &Catalog, event: &Event);
    fn span(&mut self, line: &mut Line, catalog: &Catalog, span: &Span);
}

/// It avoids `format!`, which would take most of the time.
#[derive(Default)]
pub(super) struct Line(pub(super) Vec<u8>);

impl Line {
    #[inline]
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        match text.as_bytes() {
            &[byte] => self.0.push(byte),
            bytes => self.0.extend_from_slice(bytes),
        }
        self
    }

    #[inline]
    pub(super) fn number(&mut self, number: u64) -> &mut Self {
        if number < 10 {
            self.0.push(b'0' + number as u8);
            return self;
        }
        self.text(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub(super) fn boolean(&mut self, value: bool) -> &mut Self {
        match value {
            true => self.text("true"),
            false => self.text("false"),
        }
    }
}

/// How a format writes values. Each text and site is rendered once.
pub(super) struct Syntax {
    pub(super) text: fn(&[u8]) -> String,
    pub(super) site: fn(Option<&Site>) -> String,
    /// A column without a value, given what goes before one.
    pub(super) null: fn(prefix: &str) -> String,
}

/// One column of a format.
pub(super) struct Cell<R> {
    field: Field<R>,
    syntax: &'static Syntax,
    prefix: Box<str>,
    /// These two have the prefix.
    null: Box<str>,
    texts: Rendered<Box<str>>,
}

impl<R> Cell<R> {
    pub(super) fn new(syntax: &'static Syntax, prefix: &str, field: Field<R>) -> Self {
        let null = match field {
            Field::Stack(_) => prefix.to_owned() + &(syntax.site)(None),
            _ => (syntax.null)(prefix),
        };
        Self {
            field,
            syntax,
            prefix: prefix.into(),
            null: null.into(),
            texts: Rendered::default(),
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, line: &mut Line, catalog: &Catalog, record: &R) {
        let Self {
            syntax,
            prefix,
            texts,
            ..
        } = self;
        let prefixed = |text: String| [&**prefix, &text].concat().into();
        let written = match self.field {
            Field::Integer(get) => get(catalog, record).map(|it| _ = line.text(prefix).number(it)),
            Field::Bool(get) => get(catalog, record).map(|it| _ = line.text(prefix).boolean(it)),
            Field::Text(dictionary, get) => get(catalog, record).map(|id| {
                line.text(texts.get(id, || prefixed((syntax.text)(dictionary.text(catalog, id)))));
            }),
            Field::Stack(get) => get(catalog, record).map(|id| {
                let site = || catalog.site(id).map(Site::from);
                line.text(texts.get(id.0, || prefixed((syntax.site)(site().as_ref()))));
            }),
        };
        if written.is_none() {
            line.text(&self.null);
        }
    }
}

pub(super) fn write_cells<R>(
    cells: &mut [Cell<R>],
    line: &mut Line,
    catalog: &Catalog,
    record: &R,
) {
    for cell in cells {
        cell.write(line, catalog, record);
    }
}

/// Writes whole stacks. They share most of their frames, so text is kept by address, not by stack.
pub(super) struct Frames {
    render: fn(&Site) -> String,
    separator: &'static str,
    locations: Rendered<Box<str>>,
}

impl Frames {
    pub(super) fn new(render: fn(&Site) -> String, separator: &'static str) -> Self {
        Self {
            render,
            separator,
            locations: Rendered::default(),
        }
    }

    /// Returns whether the stack is cut.
    pub(super) fn write(&mut self, line: &mut Line, catalog: &Catalog, id: StackId) -> bool {
        let stack = &catalog.stacks[id.index()];
        let mut depth = 0;
        for location in &stack.locations {
            // An address without symbols still stands for one frame.
            let count = catalog.locations[location.index()].frames.len().max(1);
            line.0.extend_from_slice(
                self.locations
                    .get(location.0, || {
                        let frames = catalog.frames(id).skip(depth).take(count);
                        frames
                            .map(|it| (self.render)(&it.into()) + self.separator)
                            .collect()
                    })
                    .as_bytes(),
            );
            depth += count;
        }
        if depth > 0 {
            line.0.truncate(line.0.len() - self.separator.len());
        }
        stack.cut
    }
}
