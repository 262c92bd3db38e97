//! The writing of a record's columns and stack into its line.

use wakeline_model::columns::{self, Column, Field, Rendered};
use wakeline_model::{Catalog, Event, LocationId, Span, StackId};
use wakeline_summary::Site;

use super::line::{Line, Piece};

pub(super) trait Format {
    fn header(&self) -> &str;
    fn event(&mut self, line: &mut Line, catalog: &Catalog, event: &Event);
    fn span(&mut self, line: &mut Line, catalog: &Catalog, span: &Span);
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
    prefix: String,
    /// The same, for what is written after it. The pieces below have it too.
    lead: Piece,
    null: Piece,
    texts: Rendered<Piece>,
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
            prefix: prefix.to_owned(),
            lead: prefix.to_owned().into(),
            null: null.into(),
            texts: Rendered::default(),
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, line: &mut Line, catalog: &Catalog, record: &R) {
        self.write_field(self.field, line, catalog, record);
    }

    #[inline(always)]
    fn write_field(&mut self, field: Field<R>, line: &mut Line, catalog: &Catalog, record: &R) {
        let Self {
            syntax,
            prefix,
            lead,
            texts,
            null,
            ..
        } = self;
        let prefixed = |text: String| Piece::from(prefix.clone() + &text);
        let piece = match field {
            Field::Integer(get) => match get(catalog, record) {
                Some(number) => {
                    line.piece(lead).number(number);
                    return;
                }
                None => None,
            },
            Field::Bool(get) => match get(catalog, record) {
                Some(truth) => {
                    line.piece(lead).boolean(truth);
                    return;
                }
                None => None,
            },
            Field::Text(dictionary, get) => get(catalog, record)
                .map(|id| texts.get(id, || prefixed((syntax.text)(dictionary.text(catalog, id))))),
            Field::Stack(get) => get(catalog, record).map(|id| {
                texts.get(id.0, || {
                    prefixed((syntax.site)(catalog.site(id).map(Site::from).as_ref()))
                })
            }),
        };
        line.piece(piece.unwrap_or(null));
    }
}

/// What has a table of columns.
pub(super) trait Record: Sized + 'static {
    const COLUMNS: &[Column<Self>];
}

impl Record for Event {
    const COLUMNS: &[Column<Self>] = columns::EVENT;
}

impl Record for Span {
    const COLUMNS: &[Column<Self>] = columns::SPAN;
}

/// Some of a record's columns.
pub(super) struct Cells<R> {
    /// One for each column of the table.
    cells: Vec<Cell<R>>,
    /// A bit for each one that is written.
    chosen: u32,
}

impl<R: Record> Cells<R> {
    /// Has the columns to which `prefix` gives one.
    pub(super) fn new(
        syntax: &'static Syntax,
        mut prefix: impl FnMut(&str) -> Option<String>,
    ) -> Self {
        const { assert!(R::COLUMNS.len() <= 32, "`write` must name more positions") };
        let (mut cells, mut chosen) = (Vec::new(), 0);
        for &(name, field) in R::COLUMNS {
            let prefix = prefix(name);
            chosen |= u32::from(prefix.is_some()) << cells.len();
            cells.push(Cell::new(syntax, &prefix.unwrap_or_default(), field));
        }
        Self { cells, chosen }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.chosen == 0
    }

    /// Unrolled, so that each column's getter is a constant and is inlined.
    pub(super) fn write(&mut self, line: &mut Line, catalog: &Catalog, record: &R) {
        let (cells, chosen) = (&mut self.cells[..R::COLUMNS.len()], self.chosen);
        macro_rules! at {
            ($($position:literal)*) => {$(
                if let Some(column) = R::COLUMNS.get($position).filter(|_| chosen >> $position & 1 == 1) {
                    cells[$position].write_field(column.1, line, catalog, record);
                }
            )*};
        }
        at!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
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
        let (render, separator) = (self.render, self.separator);
        // An address without symbols still stands for one frame.
        let count = |id: &LocationId| catalog.locations[id.index()].frames.len().max(1);
        for (position, location) in stack.locations.iter().enumerate() {
            line.text(self.locations.get(location.0, move || {
                let depth = stack.locations[..position].iter().map(count).sum();
                let frames = catalog.frames(id).skip(depth).take(count(location));
                frames.map(|it| render(&it.into()) + separator).collect()
            }));
        }
        if !stack.locations.is_empty() {
            line.len -= separator.len();
        }
        stack.cut
    }
}
