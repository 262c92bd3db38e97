//! What the pass learns from single calls, beside their sums: which failed, which were slowest,
//! how long they take on each mount, and which lines the run waited for.
//!
//! Each part takes bounded memory, and gives the same result for any order of the blocks.

mod busy;
mod errors;
mod latency;
mod lines;
mod slowest;

use std::sync::Mutex;

use wakeline_model::{Event, Properties};

use crate::fold::{into_inner, lock, role};
use crate::observer::Observed;
pub(crate) use busy::Busy;
pub use errors::ErrorRow;
pub(crate) use errors::Errors;
pub(crate) use latency::Latencies;
pub use lines::{CostlyLine, Work};
pub(crate) use lines::{Lines, Sites};
pub(crate) use slowest::Slowest;
pub use slowest::{Cell, SlowCall};

/// The row of a path that is on no known mount.
pub(crate) const NO_MOUNT: u32 = u32::MAX;

/// One input's scan.
pub(crate) struct Scan<'a> {
    input: Observed<'a>,
    sites: Sites<'a>,
    /// By path: its row among the mounts. Empty if there is none.
    mounts: &'a [u32],
    /// One for each thread that has been at work at once.
    idle: Mutex<Vec<Scanned>>,
}

#[derive(Default)]
pub(crate) struct Scanned {
    pub(crate) errors: Errors,
    pub(crate) slowest: Slowest,
    pub(crate) latencies: Latencies,
    pub(crate) lines: Lines,
    pub(crate) busy: Busy,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(input: Observed<'a>, sites: Sites<'a>, mounts: &'a [u32]) -> Self {
        let idle = Mutex::default();
        Self {
            input,
            sites,
            mounts,
            idle,
        }
    }

    /// Takes all the events of one block, from any thread.
    pub(crate) fn observe(&self, events: &[Event]) {
        let Observed {
            source,
            selection,
            time,
            ..
        } = self.input;
        let catalog = source.catalog();
        let is_listed_whole = source.counters().is_empty();
        let mut found = lock(&self.idle).pop().unwrap_or_default();
        for event in events.iter().filter(|it| selection.keeps_event(it)) {
            let Some(ns) = event.duration_ns else {
                continue;
            };
            let call = &catalog.calls[event.call.index()];
            if event.errno != 0 {
                found
                    .errors
                    .add(event, call.op, self.sites.row(event.stack));
            }
            found.slowest.add(event);
            if let Some(&mount) = self.mounts.get(event.path.index())
                && mount != NO_MOUNT
                && !call.layer.is_library()
            {
                found.latencies.add(mount, ns);
            }
            if is_listed_whole
                && role(event, call.layer).is_outermost()
                && !call.has(Properties::ASYNCHRONOUS)
            {
                found.lines.add(event, call.op, ns);
            }
        }
        if let Some(event) = events.first() {
            let Scanned { lines, busy, .. } = &mut found;
            lines.end_block(event.process, time, self.sites, |start_ns, ns| {
                if let Some(run_ns) = catalog.run.duration_ns {
                    busy.add(run_ns, start_ns, ns);
                }
            });
        }
        lock(&self.idle).push(found);
    }

    /// What the blocks showed, and the lines whose time no event has.
    pub(crate) fn finish(self) -> Scanned {
        let Observed {
            source,
            selection,
            time,
            ..
        } = self.input;
        let mut all = Scanned::default();
        let places = time.iter().flat_map(|time| &time.places);
        for (place, spent) in places.filter(|(it, _)| selection.keeps_path(it.path)) {
            let site = self.sites.charged(place.stack, place.waiting_at);
            all.lines
                .charge(site, Work::Other(place.cause), spent.waited_ns as u64, 0);
        }
        let tallies = source
            .call_tallies()
            .iter()
            .filter(|_| !selection.looks_at_times());
        for tally in tallies.filter(|it| selection.keeps_tally(it) && !it.beneath_mpiio) {
            let work = Work::Calls(source.catalog().calls[tally.call.index()].op);
            all.lines.charge(
                self.sites.row(tally.stack),
                work,
                tally.duration_ns,
                tally.calls,
            );
        }
        for more in into_inner(self.idle) {
            all.errors.merge(more.errors);
            all.slowest.merge(more.slowest);
            all.latencies.merge(more.latencies);
            all.lines.merge(more.lines);
            all.busy.merge(more.busy);
        }
        all
    }
}
