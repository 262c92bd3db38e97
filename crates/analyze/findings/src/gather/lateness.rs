//! What the rank that others waited for was doing instead.
//!
//! Its line is the one at which it spends most time beyond what the earliest rank spends there.
//! Lateness from its own I/O counts for that I/O instead, and where ranks wait for cores only extra
//! work counts.

use std::collections::BTreeMap;

use wakeline_model::{Doing, Record, RecordKind, Source, StackId};
use wakeline_summary::{is_in_mpi, library_work};

use super::collectives::Matched;
use super::file_sample::FileSample;
use super::history::History;
use super::places::Places;
use super::{files, plain_group};
use crate::caller::Caller;
use crate::group::{CallGroup, Class};
use crate::library_use::{Lateness, LibraryUse};
use crate::load::Load;
use crate::position::Position;

/// A rank that waits for a core this much of the time may be late for that alone, so only its extra
/// work is believed.
const CROWDED: f64 = 0.1;
/// A line is named if it explains this much of a rank's lateness.
const MIN_EXPLAINED: f64 = 0.1;

/// A rank's main threads' time outside collective calls.
#[derive(Default)]
struct Occupation {
    /// By place, outside I/O: the time, and the costliest slice's time and stack.
    lines: BTreeMap<u32, (f64, (u64, StackId))>,
    io_ns: f64,
    runnable_ns: f64,
    ready_ns: f64,
}

impl Occupation {
    fn of(source: &dyn Source, places: &Places<'_>, rank: u32) -> Self {
        let (catalog, mut all, mut records) = (source.catalog(), Self::default(), Vec::new());
        for (index, block) in source.record_blocks().iter().enumerate() {
            let process = &catalog.processes[block.process.index()];
            // The summary reports a block that cannot be read.
            if block.kind != RecordKind::Time
                || process.rank != Some(rank)
                || source.read_records(index, &mut records).is_err()
            {
                continue;
            }
            for record in &records {
                let Record::Time(slice) = record else {
                    continue;
                };
                let Some(ns) = slice.ns.filter(|_| slice.tid == process.pid) else {
                    continue;
                };
                let is_library = |stack| library_work(catalog, stack).is_some();
                match (slice.doing, slice.stack) {
                    (
                        Doing::FileCall | Doing::LibraryCall | Doing::ObjectCall | Doing::Faulting,
                        _,
                    ) => {
                        all.io_ns += ns as f64;
                    }
                    (Doing::Running, Some(stack)) if is_library(stack) => all.io_ns += ns as f64,
                    // There it only waits in its turn.
                    (_, Some(stack)) if is_in_mpi(catalog, stack) => {}
                    (Doing::OnCore, _) => all.ready_ns += ns as f64,
                    (Doing::Runnable, _) => {
                        all.runnable_ns += ns as f64;
                        all.ready_ns += ns as f64;
                    }
                    (
                        Doing::Running
                        | Doing::Sleeping
                        | Doing::Waiting
                        | Doing::WaitingLocally
                        | Doing::WaitingRemotely,
                        Some(stack),
                    ) => {
                        let line =
                            (all.lines.entry(places.site(stack))).or_insert((0.0, (0, stack)));
                        *line = (line.0 + ns as f64, line.1.max((ns, stack)));
                    }
                    _ => {}
                }
            }
        }
        all
    }
}

/// The group of all the waiting, under the call in which ranks waited longest.
pub(super) fn group(
    source: &dyn Source,
    places: &Places<'_>,
    history: &History<'_>,
    matched: &Matched,
) -> Option<CallGroup> {
    let catalog = source.catalog();
    let (waits, ranks) = (matched.waits.iter(), matched.ranks.iter());
    let (key, line) = waits.max_by(|a, b| a.1.waiting_ns.total_cmp(&b.1.waiting_ns))?;
    let (&rank, late) = (ranks.clone()).max_by(|a, b| a.1.caused_ns.total_cmp(&b.1.caused_ns))?;
    let others = ranks.clone().filter(|it| *it.0 != rank);
    let (&earliest, _) = others.max_by(|a, b| a.1.waiting_ns.total_cmp(&b.1.waiting_ns))?;
    let caused_ns: f64 = ranks.map(|it| it.1.caused_ns).sum();
    let scale = matched.scale();
    let late_ns = (late.late_ns * scale).max(1.0);

    // What it did last before it arrived may be what all ranks do, so lines are compared whole.
    let [own, usual] = [rank, earliest].map(|it| Occupation::of(source, places, it));
    let beyond = own.lines.iter().map(|(place, (ns, (_, stack)))| {
        (ns - usual.lines.get(place).map_or(0.0, |it| it.0), *stack)
    });
    let worked = |it: &Occupation| it.lines.values().map(|it| it.0).sum::<f64>();
    let mut own_fault = 1.0 - ((own.io_ns - usual.io_ns) / late_ns).clamp(0.0, 1.0);
    if own.runnable_ns > own.ready_ns * CROWDED {
        own_fault = own_fault.min((worked(&own) - worked(&usual)).max(0.0) / late_ns);
    }
    let culprit = beyond.max_by(|a, b| a.0.total_cmp(&b.0));
    let culprit = culprit.filter(|it| it.0 >= late_ns * MIN_EXPLAINED);

    let ranks = catalog
        .run
        .ranks
        .unwrap_or(0)
        .max(matched.ranks.len() as u32);
    let (_, stack, path) = line.longest;
    let lateness = Lateness {
        rank,
        share: late.caused_ns / caused_ns.max(1.0),
        arrivals: late.arrivals * scale,
        ranks,
        line: culprit.map(|(_, stack)| places.position(Some(stack), None)),
        own_fault,
        moving_ns: (matched.all_ns - caused_ns * scale).max(0.0),
        path,
    };
    let mut loads = [Load::default(); Class::COUNT];
    loads[Class::Library as usize] = Load {
        calls: matched.ranks.values().map(|it| it.arrivals).sum::<f64>() * scale,
        bytes: 0.0,
        ns: caused_ns * scale,
        waited_ns: caused_ns * scale / f64::from(ranks),
    };
    let (call, mut sample) = (
        catalog.calls[key.call.index()].clone(),
        FileSample::default(),
    );
    sample.add(path, 1);
    let position = Position {
        stack,
        waiting_at: None,
    };
    let files = files(&sample, history, call.op);
    Some(CallGroup {
        position,
        is_collective: true,
        caller: Caller::of(catalog, position, None, call.layer),
        is_sampled: matched.kept_ns < matched.all_ns * 0.999,
        library: LibraryUse::Lateness(lateness),
        ..plain_group(call, loads, files)
    })
}
