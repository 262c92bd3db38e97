//! One thread's stretches, and the stacks and files that its sampled time is charged to.

use std::ops::Range;

use wakeline_model::{Doing, NameId, PathId, ProcessId, StackId, TimeSlice, interval};

use super::division::{Division, Stretch};
use super::libraries::Work;
use super::split::Cause;
use super::table::{FILE_CALLS, Life, OBJECT_CALLS, SAMPLES_OUTSIDE, Seen, share, tabulate};

const WINDOW_INTERVALS: u64 = 16;

/// Time that has a stack and no event.
pub(super) struct Charge {
    /// The stretches that it is spread over.
    pub stretches: Range<usize>,
    pub at_ns: u64,
    pub cause: Cause,
    pub is_in_call: bool,
    /// A fault's time off the core, waiting for storage.
    pub is_blocked: bool,
    pub stack: Option<StackId>,
    pub path: Option<PathId>,
    pub span: Option<NameId>,
    pub ns: f64,
    pub bytes: u64,
}

pub(super) struct Thread {
    pub process: ProcessId,
    pub tid: u32,
    pub is_main: bool,
    pub stretches: Vec<Stretch>,
    pub charges: Vec<Charge>,
}

fn details<'a>(
    window: &'a [Seen],
    kinds: &'a [Doing],
) -> impl Iterator<Item = &'a (TimeSlice, f64)> + Clone {
    (window.iter().flat_map(|seen| &seen.details)).filter(|(it, _)| kinds.contains(&it.doing))
}

/// For each window, the first from there on that `has` something, or else the last before it.
/// A sample stands for the time since the one before, however many windows ago that was.
fn nearest(windows: &[&[Seen]], has: impl Fn(&[Seen]) -> bool) -> Vec<Option<usize>> {
    let mut next = windows.iter().rposition(|window| has(window));
    let mut found = vec![None; windows.len()];
    for (at, window) in windows.iter().enumerate().rev() {
        next = has(window).then_some(at).or(next);
        found[at] = next;
    }
    found
}

impl Thread {
    /// `slices` are all of one thread, and may be none.
    pub fn new(
        (process, tid, is_main): (ProcessId, u32, bool),
        slices: &[TimeSlice],
        life: &Life,
        work_of: &dyn Fn(StackId) -> Work,
    ) -> Self {
        let table = tabulate(slices, life, is_main);
        let window_of = |seen: &Seen| {
            let Range { start, end } = interval(seen.start_ns);
            start - start % ((end - start) * WINDOW_INTERVALS)
        };
        let windows = Vec::from_iter(table.chunk_by(|a, b| window_of(a) == window_of(b)));
        let sampled = nearest(&windows, |it| {
            it.iter().any(|seen| seen.sums.of(SAMPLES_OUTSIDE) > 0.0)
        });
        let faulted = nearest(&windows, |it| {
            details(it, &[Doing::Faulting]).next().is_some()
        });
        let moved = nearest(&windows, |it| {
            details(it, FILE_CALLS).any(|(it, _)| it.bytes > 0)
                || details(it, OBJECT_CALLS).next().is_some()
        });
        let (mut stretches, mut charges, mut debt) = (Vec::new(), Vec::new(), 0.0);
        for (at, window) in windows.iter().enumerate() {
            let near = |found: &[Option<usize>]| found[at].map_or(&[][..], |at| windows[at]);
            let division = Division::of(window, &mut debt);
            let outside: f64 = window.iter().map(Seen::outside).sum();
            let whole = stretches.len()..stretches.len() + window.len();
            let charge =
                |stretches: &Range<usize>, cause, like: Option<&TimeSlice>, ns: f64, bytes| {
                    let (stack, path) = like.map_or((None, None), |it| (it.stack, it.path));
                    let (stretches, at_ns) = (stretches.clone(), table[stretches.start].start_ns);
                    (ns > 0.0 || bytes > 0).then(|| Charge {
                        is_blocked: false,
                        stretches,
                        at_ns,
                        cause,
                        is_in_call: like.is_some_and(|it| OBJECT_CALLS.contains(&it.doing)),
                        stack,
                        path,
                        span: like.and_then(|it| it.span),
                        ns,
                        bytes,
                    })
                };

            let samples: f64 = near(&sampled)
                .iter()
                .map(|it| it.sums.of(SAMPLES_OUTSIDE))
                .sum();
            let main_file = (details(near(&moved), OBJECT_CALLS).max_by_key(|(it, _)| it.ns))
                .or_else(|| details(near(&moved), FILE_CALLS).max_by_key(|(it, _)| it.bytes));
            let mut mix = [0.0; 3];
            for (sample, ns) in details(near(&sampled), SAMPLES_OUTSIDE) {
                let part = share(*ns, samples);
                let ns = part * outside * division.on_core;
                match (sample.doing, sample.stack.map(work_of)) {
                    (Doing::Faulting, _) => {
                        mix[0] += part;
                        let bytes = if sampled[at] == Some(at) {
                            sample.bytes
                        } else {
                            0
                        };
                        charges.extend(charge(&whole, Cause::PageFaults, Some(sample), ns, bytes));
                    }
                    (_, Some(Work::Library(_) | Work::UnrecordedCall)) => {
                        mix[1] += part;
                        let path = main_file.and_then(|(it, _)| it.path);
                        charges.extend(charge(
                            &whole,
                            Cause::IoLibraries,
                            Some(&TimeSlice { path, ..*sample }),
                            ns,
                            0,
                        ));
                    }
                    (_, Some(Work::Other)) => {
                        charges.extend(charge(&whole, Cause::Compute, Some(sample), ns, 0))
                    }
                    // No line is to blame for it, but it is part of its span's time on a core.
                    (_, work @ (Some(Work::Mpi | Work::Import) | None)) => {
                        if work == Some(Work::Mpi) {
                            mix[2] += part;
                        }
                        let like = TimeSlice {
                            stack: None,
                            ..*sample
                        };
                        charges.extend(charge(&whole, Cause::Compute, Some(&like), ns, 0));
                    }
                }
            }

            let faults = details(near(&faulted), &[Doing::Faulting]);
            let (blocked, weight) = (
                outside * division.faulting,
                faults.clone().map(|it| it.1 + 1.0).sum(),
            );
            let waits = faults.map(|(it, ns)| (Some(it), blocked * share(ns + 1.0, weight)));
            for (like, ns) in waits.chain((weight == 0.0).then_some((None, blocked))) {
                let wait = charge(&whole, Cause::PageFaults, like, ns, 0);
                charges.extend(wait.map(|it| Charge {
                    is_blocked: true,
                    ..it
                }));
            }

            for seen in *window {
                let own = stretches.len()..stretches.len() + 1;
                let above = share(seen.above_mpiio(), seen.sums.of(OBJECT_CALLS));
                for (slice, ns) in &seen.details {
                    let (cause, elsewhere) = match slice.doing {
                        Doing::ObjectCall | Doing::CollectiveObjectCall => (
                            Cause::IoLibraries,
                            1.0 - above * (1.0 - division.runnable_in_calls),
                        ),
                        Doing::OtherCall => (Cause::FileCalls, division.runnable_in_calls),
                        Doing::WaitingRemotely => (Cause::Network, division.runnable_in_waits),
                        Doing::Sleeping => (Cause::OtherWaits, division.runnable_in_waits),
                        _ => continue,
                    };
                    charges.extend(charge(
                        &own,
                        cause,
                        Some(slice),
                        ns * (1.0 - elsewhere),
                        slice.bytes,
                    ));
                }
                stretches.push(division.apply(seen, mix));
            }
        }
        Self {
            process,
            tid,
            is_main,
            stretches,
            charges,
        }
    }
}
