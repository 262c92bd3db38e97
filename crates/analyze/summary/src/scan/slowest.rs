//! The longest calls.

use std::cmp::Reverse;
use std::sync::Arc;

use wakeline_model::columns::{self, Field};
use wakeline_model::{Call, Catalog, Event};

use crate::Site;

/// One of the longest finished calls, without need of its input's catalog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlowCall {
    /// The input it belongs to.
    pub input: usize,
    /// The function called.
    pub call: Call,
    /// The file.
    pub path: Arc<[u8]>,
    /// Where it was made.
    pub site: Option<Site>,
    /// The process's rank in a parallel job.
    pub rank: Option<u32>,
    /// When it began, since the Unix epoch; `None` if the run's start is not known.
    pub start_unix_ns: Option<u64>,
    /// How long it took.
    pub duration_ns: u64,
    /// Its value in each of [`columns::EVENT`].
    pub cells: Vec<Option<Cell>>,
}

/// A value in one of an event's columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    /// Of [`Field::Integer`].
    Integer(u64),
    /// Of [`Field::Bool`].
    Bool(bool),
    /// Of [`Field::Text`].
    Text(Vec<u8>),
    /// Of [`Field::Stack`].
    Site(Site),
}

impl SlowCall {
    /// How many a summary keeps.
    pub const MAX: usize = 20;

    fn new(input: usize, catalog: &Catalog, event: &Event) -> Self {
        let site = |stack| catalog.site(stack).map(Site::from);
        let cell = |&(_, field): &columns::Column<Event>| match field {
            Field::Integer(get) => get(catalog, event).map(Cell::Integer),
            Field::Bool(get) => get(catalog, event).map(Cell::Bool),
            Field::Text(texts, get) => {
                get(catalog, event).map(|id| Cell::Text(texts.text(catalog, id).into()))
            }
            Field::Stack(get) => get(catalog, event).and_then(site).map(Cell::Site),
        };
        let run_start = Some(catalog.run.start_unix_ns).filter(|&ns| ns > 0);
        Self {
            input,
            call: catalog.calls[event.call.index()].clone(),
            path: catalog.paths[event.path.index()][..].into(),
            site: event.stack.and_then(site),
            rank: catalog.processes[event.process.index()].rank,
            start_unix_ns: run_start.and_then(|ns| ns.checked_add(event.start_ns)),
            duration_ns: event.duration_ns.unwrap_or(0),
            cells: columns::EVENT.iter().map(cell).collect(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Slowest {
    /// Longest first, and earliest among equals.
    events: Vec<Event>,
    /// No shorter call has a place.
    least_ns: Option<u64>,
}

impl Slowest {
    #[inline]
    pub(super) fn add(&mut self, event: &Event) {
        if event.duration_ns >= self.least_ns {
            self.insert(event);
        }
    }

    #[cold]
    fn insert(&mut self, event: &Event) {
        let order = |it: &Event| {
            (
                Reverse(it.duration_ns),
                it.start_ns,
                it.process,
                it.tid,
                it.call,
                it.path,
            )
        };
        let at = self.events.partition_point(|it| order(it) <= order(event));
        self.events.insert(at, *event);
        self.events.truncate(SlowCall::MAX);
        self.least_ns = self
            .events
            .get(SlowCall::MAX - 1)
            .and_then(|it| it.duration_ns);
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.events.iter().for_each(|event| self.add(event));
    }

    pub(crate) fn rows(&self, input: usize, catalog: &Catalog) -> impl Iterator<Item = SlowCall> {
        self.events
            .iter()
            .map(move |event| SlowCall::new(input, catalog, event))
    }
}
