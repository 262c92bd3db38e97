//! The columns of events and of spans, from which every listing and export derives.
//!
//! A column added to the end of a table here appears, after the released ones, in `events` as text,
//! JSON lines and CSV, in Parquet, in the Python tables and among a timeline's arguments.

use crate::{Catalog, Event, Layer, Process, ProcessId, Span, StackId};

/// Reads one value of a record. `None` is null: it does not apply, or was not measured.
pub type Getter<R, T> = fn(&Catalog, &R) -> Option<T>;

/// A column's type, and how to read it.
pub enum Field<R> {
    /// A count, a time or an identifier.
    Integer(Getter<R, u64>),
    /// True or false.
    Bool(Getter<R, bool>),
    /// A position in a dictionary, so that an output escapes each text only once.
    Text(Dictionary, Getter<R, u32>),
    /// A stack, which each output shows in its own way, as its site or whole.
    Stack(Getter<R, StackId>),
}

impl<R> Clone for Field<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Field<R> {}

/// A name and its field.
pub type Column<R> = (&'static str, Field<R>);

/// The texts that a catalog holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dictionary {
    /// By `PathId`.
    Paths,
    /// By `NameId`.
    Names,
    /// By `ObjectId`.
    Objects,
    /// By `ArgumentsId`.
    Arguments,
    /// By `ProcessId`.
    Hosts,
    /// By `CallId`.
    Calls,
    /// By `CallId`.
    Layers,
    /// By `CallId`.
    Ops,
}

impl Dictionary {
    /// One text. Only a path can be other than UTF-8.
    pub fn text(self, catalog: &Catalog, id: u32) -> &[u8] {
        let index = id as usize;
        match self {
            Self::Paths => &catalog.paths[index],
            Self::Names => catalog.names[index].as_bytes(),
            Self::Objects => catalog.objects[index].name.as_bytes(),
            Self::Arguments => catalog
                .argument_texts
                .get(&catalog.arguments, index)
                .as_bytes(),
            Self::Hosts => catalog.processes[index].host.as_bytes(),
            Self::Calls => catalog.calls[index].name.as_bytes(),
            Self::Layers => catalog.calls[index].layer.name().as_bytes(),
            Self::Ops => catalog.calls[index].op.name().as_bytes(),
        }
    }
}

/// What an output has made of the texts of one dictionary, each when it was first needed.
pub struct Rendered<T>(Vec<Option<T>>);

impl<T> Default for Rendered<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Rendered<T> {
    /// What `render` gave for this id the first time.
    #[inline(always)]
    pub fn get(&mut self, id: u32, render: impl FnOnce() -> T) -> &T {
        let index = id as usize;
        if let Some(Some(_)) = self.0.get(index) {
            return self.0[index].as_ref().expect("it was just seen");
        }
        self.insert(index, render)
    }

    #[cold]
    #[inline(never)]
    fn insert(&mut self, index: usize, render: impl FnOnce() -> T) -> &T {
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index].insert(render())
    }
}

use Dictionary::{Arguments, Calls, Hosts, Layers, Names, Objects, Ops, Paths};
use Field::{Bool, Integer, Stack, Text};

fn process(catalog: &Catalog, id: ProcessId) -> &Process {
    &catalog.processes[id.index()]
}

/// Damage can leave a host without a name.
fn host(catalog: &Catalog, id: ProcessId) -> Option<u32> {
    (!process(catalog, id).host.is_empty()).then_some(id.0)
}

/// An event's columns.
#[rustfmt::skip]
pub const EVENT: &[Column<Event>] = &[
    ("pid", Integer(|catalog, event| Some(process(catalog, event.process).pid.into()))),
    ("tid", Integer(|_, event| Some(event.tid.into()))),
    ("rank", Integer(|catalog, event| process(catalog, event.process).rank.map(u64::from))),
    ("host", Text(Hosts, |catalog, event| host(catalog, event.process))),
    ("start_ns", Integer(|_, event| Some(event.start_ns))),
    ("duration_ns", Integer(|_, event| event.duration_ns)),
    ("unfinished", Bool(|_, event| Some(event.duration_ns.is_none()))),
    ("layer", Text(Layers, |_, event| Some(event.call.0))),
    ("op", Text(Ops, |_, event| Some(event.call.0))),
    ("call", Text(Calls, |_, event| Some(event.call.0))),
    ("path", Text(Paths, |_, event| Some(event.path.0))),
    ("other_path", Text(Paths, |_, event| Some(event.other_path?.0))),
    ("offset", Integer(|_, event| event.offset)),
    ("bytes", Integer(|_, event| event.bytes)),
    ("requested", Integer(|_, event| event.requested)),
    // An unfinished call has neither failed nor succeeded.
    ("errno", Integer(|_, event| event.duration_ns.map(|_| event.errno.into()))),
    ("flags", Integer(|_, event| event.flags.map(u64::from))),
    ("buffered_calls", Integer(|_, event| Some(event.buffered_calls))),
    ("mpi_call", Text(Calls, |_, event| Some(event.parents.get(Layer::MpiIo)?.call.0))),
    ("mpi_call_number", Integer(|_, event| Some(event.parents.get(Layer::MpiIo)?.number.into()))),
    ("span", Text(Names, |_, event| Some(event.span?.0))),
    ("site", Stack(|_, event| event.stack)),
    ("object", Text(Objects, |_, event| Some(event.object?.0))),
    ("arguments", Text(Arguments, |catalog, event| {
        Some(event.arguments.filter(|id| catalog.arguments[id.index()].has_text())?.0)
    })),
];

/// A span's columns. Its attributes, whose names are the program's, follow them.
#[rustfmt::skip]
pub const SPAN: &[Column<Span>] = &[
    ("pid", Integer(|catalog, span| Some(process(catalog, span.process).pid.into()))),
    ("tid", Integer(|_, span| Some(span.tid.into()))),
    ("rank", Integer(|catalog, span| process(catalog, span.process).rank.map(u64::from))),
    ("host", Text(Hosts, |catalog, span| host(catalog, span.process))),
    ("start_ns", Integer(|_, span| Some(span.start_ns))),
    ("duration_ns", Integer(|_, span| span.duration_ns)),
    ("unfinished", Bool(|_, span| Some(span.duration_ns.is_none()))),
    ("name", Text(Names, |_, span| Some(span.name.0))),
    ("id", Integer(|_, span| Some(span.id.0))),
    ("parent", Integer(|_, span| Some(span.parent?.0))),
    ("depth", Integer(|_, span| Some(span.depth.into()))),
    ("round", Integer(|_, span| span.round)),
    ("clock", Text(Names, |_, span| Some(span.clock?.0))),
];

/// A table as one output has it: the columns named in `first`, in the order that the output was
/// released with, and then all others but those in `except`. Names are separated by spaces.
pub fn arrange<R>(table: &[Column<R>], first: &str, except: &str) -> Vec<Column<R>> {
    let position = |names: &str, name| names.split_whitespace().position(|it| it == name);
    let mut columns = table.to_vec();
    columns.retain(|&(name, _)| position(except, name).is_none());
    columns.sort_by_key(|&(name, _)| position(first, name).unwrap_or(usize::MAX));
    columns
}
