//! Gives each slice a track on which it nests.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::io;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_instrumentation::Level;
use wakeline_model::{Catalog, NameId, ProcessId};

use super::sink::{Sink, Slice, Track, TrackKind};
use crate::labels;

/// Above every pid that Linux gives out.
const FIRST_MADE_UP_ID: u32 = 5_000_000;

/// Slices of one thread that share tracks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    Thread,
    Tasks,
    Clock(NameId),
}

struct Row {
    track: Track,
    /// The ends of its open slices, outermost first. `None` never comes.
    open: Vec<Option<u64>>,
}

impl Row {
    fn end_until(&mut self, now_ns: u64, sink: &mut impl Sink) -> io::Result<()> {
        while let Some(Some(end_ns)) = self.open.pop_if(|end| end.is_some_and(|ns| ns <= now_ns)) {
            sink.end(self.track, end_ns)?;
        }
        Ok(())
    }

    fn can_hold(&self, slice: &Slice<'_>) -> bool {
        let time = |end_ns: Option<u64>| end_ns.unwrap_or(u64::MAX);
        self.open
            .last()
            .is_none_or(|&outer| time(outer) >= time(slice.end_ns))
    }
}

/// Describes each track when it is first used.
struct Registry<'a, S> {
    catalog: &'a Catalog,
    sink: S,
    processes: FxHashMap<ProcessId, Track>,
    /// Viewers merge by number, which processes on two hosts, or at two times, can share.
    pids: FxHashSet<u32>,
    tids: FxHashSet<u32>,
    count: u32,
}

impl<S: Sink> Registry<'_, S> {
    fn next_number(&mut self) -> u32 {
        self.count += 1;
        FIRST_MADE_UP_ID + self.count
    }

    fn process(&mut self, id: ProcessId) -> io::Result<Track> {
        if let Some(&track) = self.processes.get(&id) {
            return Ok(track);
        }
        let (process, number) = (&self.catalog.processes[id.index()], self.next_number());
        let is_free = (1..FIRST_MADE_UP_ID).contains(&process.pid) && self.pids.insert(process.pid);
        let track = Track {
            id: number.into(),
            parent: 0,
            pid: if is_free { process.pid } else { number },
            tid: 0,
        };
        self.processes.insert(id, track);
        self.sink
            .describe(track, TrackKind::Process, &labels::process(process))?;
        Ok(track)
    }

    fn add(
        &mut self,
        process: ProcessId,
        tid: u32,
        kind: TrackKind,
        name: &str,
    ) -> io::Result<Track> {
        let (parent, number) = (self.process(process)?, self.next_number());
        let is_free = kind == TrackKind::Thread
            && (1..FIRST_MADE_UP_ID).contains(&tid)
            && self.tids.insert(tid);
        let track = Track {
            id: number.into(),
            parent: parent.id,
            pid: parent.pid,
            tid: if is_free { tid } else { number },
        };
        self.sink.describe(track, kind, name)?;
        Ok(track)
    }
}

pub(super) struct Tracks<'a, S> {
    registry: Registry<'a, S>,
    rows: BTreeMap<(ProcessId, u32, Group), Vec<Row>>,
    counters: FxHashMap<(ProcessId, u32, NameId, NameId), (Track, String)>,
}

impl<'a, S: Sink> Tracks<'a, S> {
    pub(super) fn new(catalog: &'a Catalog, sink: S) -> Self {
        Self {
            registry: Registry {
                catalog,
                sink,
                processes: FxHashMap::default(),
                pids: FxHashSet::default(),
                tids: FxHashSet::default(),
                count: 0,
            },
            rows: BTreeMap::new(),
            counters: FxHashMap::default(),
        }
    }

    /// The slices of one thread and group must come by their start, and then longest first.
    pub(super) fn place(
        &mut self,
        process: ProcessId,
        tid: u32,
        group: Group,
        slice: &Slice<'_>,
    ) -> io::Result<()> {
        let registry = &mut self.registry;
        let rows = self.rows.entry((process, tid, group)).or_default();
        for row in rows.iter_mut() {
            row.end_until(slice.start_ns, &mut registry.sink)?;
            if row.can_hold(slice) {
                row.open.push(slice.end_ns);
                return registry.sink.begin(row.track, slice);
            }
        }
        let mut name = match group {
            Group::Thread => format!("thread {tid}"),
            Group::Tasks => format!("thread {tid}: tasks"),
            Group::Clock(clock) => {
                let clock = &registry.catalog.names[clock.index()];
                format!("thread {tid}: clock {clock}, from its own first span")
            }
        };
        if !rows.is_empty() {
            name += &format!(", overlapping {}", rows.len());
        }
        let is_own = group == Group::Thread && rows.is_empty();
        let kind = if is_own {
            TrackKind::Thread
        } else {
            TrackKind::Extra
        };
        let track = registry.add(process, tid, kind, &name)?;
        let open = vec![slice.end_ns];
        rows.push(Row { track, open });
        registry.sink.begin(track, slice)
    }

    /// Draws a level as a step as long as its span or scope.
    pub(super) fn level(&mut self, level: &Level) -> io::Result<()> {
        let registry = &mut self.registry;
        let key = (level.process, level.tid, level.name, level.within);
        if let Entry::Vacant(vacant) = self.counters.entry(key) {
            let [name, within] =
                [level.name, level.within].map(|id| &registry.catalog.names[id.index()]);
            let name = format!("{name} in {within}, thread {}", level.tid);
            let track = registry.add(level.process, level.tid, TrackKind::Counter, &name)?;
            vacant.insert((track, name));
        }
        let (track, name) = &self.counters[&key];
        registry
            .sink
            .value(*track, name, level.start_ns, level.value)?;
        registry.sink.value(*track, name, level.end_ns, 0)
    }

    pub(super) fn finish(self) -> io::Result<()> {
        let mut sink = self.registry.sink;
        for mut row in self.rows.into_values().flatten() {
            row.end_until(u64::MAX, &mut sink)?;
        }
        sink.finish()
    }
}
