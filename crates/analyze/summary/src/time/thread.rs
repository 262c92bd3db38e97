//! One thread's own time by cause, from three views that are each partial.
//!
//! Recorded calls are exact. The scheduler's sums are exact too, but are read less often than the
//! intervals pass, and samples are few. So those two only say, for a window of intervals, how the
//! time outside recorded calls is to be divided.

use std::collections::BTreeMap;
use std::ops::Range;

use wakeline_model::{Doing, PathId, ProcessId, StackId, TimeSlice, interval};

use super::libraries::Work;
use super::split::{Cause, Shares};

const WINDOW_INTERVALS: u64 = 16;

/// A thread's time in one interval.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub start_ns: u64,
    /// All but the four kinds below, whose cause depends on what others did meanwhile.
    pub own: Shares,
    /// Waiting for threads or children.
    pub waiting: f64,
    /// The same, but for the network if there are none.
    pub waiting_locally: f64,
    /// Communicating with other ranks.
    pub in_mpi: f64,
    /// In a collective file call, outside the calls that it makes.
    pub in_collective: f64,
    /// The stack that waited longest.
    pub waiting_at: Option<StackId>,
    /// The share of its file calls' time in which it did not wait for a core; `None` without calls.
    pub call_share: Option<f64>,
    /// Outside recorded calls.
    pub outside: f64,
}

/// Time that has a stack and no event.
pub(super) struct Charge {
    /// The stretches that it is spread over.
    pub stretches: Range<usize>,
    pub at_ns: u64,
    pub cause: Cause,
    pub stack: Option<StackId>,
    pub path: Option<PathId>,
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

/// When a process existed.
pub(super) struct Life {
    pub during: Range<u64>,
    /// For a leader, the end of the run. It is taken to wait for the others while it is not there.
    pub leads_until_ns: Option<u64>,
}

/// What the slices say of one interval.
#[derive(Clone, Default)]
struct Seen {
    start_ns: u64,
    sums: Sums,
    /// How much of it the thread is known to have existed.
    alive: f64,
    /// The slices that have a stack or a file, each with its part in this interval.
    details: Vec<(TimeSlice, f64)>,
}

#[derive(Clone, Copy, Default)]
struct Sums([f64; Doing::ALL.len()]);

const FILE_CALLS: &[Doing] = &[Doing::FileCall, Doing::NestedFileCall];
const LIBRARY_CALLS: &[Doing] = &[Doing::LibraryCall, Doing::CollectiveCall];
const WAITS: &[Doing] = &[
    Doing::Waiting,
    Doing::WaitingLocally,
    Doing::WaitingRemotely,
    Doing::Sleeping,
];
const SAMPLES_OUTSIDE: &[Doing] = &[Doing::Running, Doing::Faulting];
const BLOCKED: &[Doing] = &[Doing::Blocked, Doing::BlockedFaulting];
const READY: &[Doing] = &[Doing::OnCore, Doing::Runnable];

/// `part` of `whole`, which may be nothing.
pub(super) fn share(part: f64, whole: f64) -> f64 {
    match whole > 0.0 {
        true => (part / whole).clamp(0.0, 1.0),
        false => 0.0,
    }
}

impl Sums {
    fn one(&self, doing: Doing) -> f64 {
        self.0[doing as usize]
    }

    fn of(&self, kinds: &[Doing]) -> f64 {
        kinds.iter().map(|doing| self.one(*doing)).sum()
    }

    /// In calls that reach the kernel.
    fn calls(&self) -> f64 {
        self.of(FILE_CALLS) + self.one(Doing::OtherCall)
    }
}

impl Seen {
    /// In library calls, and not in the calls or waits that those make.
    fn library(&self) -> f64 {
        let sums = &self.sums;
        let room = self.alive - sums.calls() - sums.of(WAITS);
        (sums.of(LIBRARY_CALLS) - sums.one(Doing::NestedFileCall))
            .min(room)
            .max(0.0)
    }

    fn recorded(&self) -> f64 {
        self.sums.calls() + self.sums.of(WAITS) + self.library()
    }

    fn outside(&self) -> f64 {
        (self.alive - self.recorded()).max(0.0)
    }
}

/// Each interval that `during` touches, with the length of the overlap.
fn overlaps(during: Range<u64>) -> impl Iterator<Item = (u64, f64)> {
    let next = |last: &Range<u64>| Some(interval(last.end)).filter(|next| next.start == last.end);
    std::iter::successors(Some(interval(during.start)), next)
        .take_while(move |it| it.start < during.end)
        .map(move |it| {
            (
                it.start,
                it.end
                    .min(during.end)
                    .saturating_sub(it.start.max(during.start)) as f64,
            )
        })
}

/// Puts slices on the job's intervals, which another node's only overlap.
fn tabulate(slices: &[TimeSlice], life: &Life, is_main: bool) -> Vec<Seen> {
    let mut table = BTreeMap::<u64, Seen>::new();
    for slice in slices {
        let mut during = slice.start_ns..slice.start_ns + slice.length_ns;
        let density = match slice.ns {
            Some(ns) => ns as f64 / slice.length_ns as f64,
            // A thread that is left waiting for ever is idle, and may be gone.
            None if !is_main && WAITS.contains(&slice.doing) => continue,
            // A call that never returned lasted until its thread was next seen to do anything.
            None => {
                let is_sign =
                    |it: &&TimeSlice| it.start_ns >= during.end && it.doing < Doing::OnCore;
                let next_ns = slices.iter().filter(is_sign).map(|it| it.start_ns).min();
                during = during.end..next_ns.unwrap_or(life.during.end);
                1.0
            }
        };
        for (start_ns, overlap) in overlaps(during) {
            let (seen, ns) = (table.entry(start_ns).or_default(), overlap * density);
            seen.sums.0[slice.doing as usize] += ns;
            if slice.stack.is_some() || slice.path.is_some() {
                let bytes = if start_ns <= slice.start_ns {
                    slice.bytes
                } else {
                    0
                };
                seen.details.push((TimeSlice { bytes, ..*slice }, ns));
            }
        }
    }
    if is_main {
        overlaps(life.during.clone()).for_each(|(at, ns)| table.entry(at).or_default().alive = ns);
        let absences = life
            .leads_until_ns
            .map(|end| [0..life.during.start, life.during.end..end]);
        for (at, ns) in absences.into_iter().flatten().flat_map(overlaps) {
            let seen = table.entry(at).or_default();
            seen.alive += ns;
            seen.sums.0[Doing::Waiting as usize] += ns;
        }
    }
    let complete = |(start_ns, mut seen): (u64, Seen)| {
        let (sums, length) = (seen.sums, (interval(start_ns).end - start_ns) as f64);
        let recorded = (sums.calls() + sums.of(WAITS)).max(sums.of(LIBRARY_CALLS));
        if !is_main {
            seen.alive =
                (sums.of(READY) + sums.of(BLOCKED)).max(recorded + sums.of(SAMPLES_OUTSIDE));
        }
        seen.alive = seen.alive.max(recorded).min(length);
        // A signal handler's calls can lie inside another.
        let fit = length / length.max(sums.calls() + sums.of(WAITS));
        (seen.sums.0[..Doing::Running as usize].iter_mut()).for_each(|ns| *ns *= fit);
        Seen { start_ns, ..seen }
    };
    table.into_iter().map(complete).collect()
}

/// How a window's time is divided. Each is a share of the time named.
struct Division {
    /// Of the time outside recorded calls.
    on_core: f64,
    runnable: f64,
    faulting: f64,
    blocked: f64,
    /// Of calls, and of waits: the time spent waiting for a core.
    runnable_in_calls: f64,
    runnable_in_waits: f64,
}

impl Division {
    /// `debt` is blocked time that earlier windows claimed through the noise of their samples.
    fn of(window: &[Seen], debt: &mut f64) -> Self {
        let total = |part: &dyn Fn(&Seen) -> f64| window.iter().map(part).sum::<f64>();
        let sum = |kinds: &[Doing]| total(&|seen| seen.sums.of(kinds));
        let (outside, recorded, waits) =
            (total(&Seen::outside), total(&Seen::recorded), sum(WAITS));
        let (ready, blocked, runnable) = (sum(READY), sum(BLOCKED), sum(&[Doing::Runnable]));

        let (least, most) = ((blocked - recorded).max(0.0), blocked.min(outside));
        let samples = sum(SAMPLES_OUTSIDE) + sum(&[Doing::RunningInCall]);
        let estimate = match samples > 0.0 {
            true => {
                let observed = share(ready + blocked, outside + recorded);
                outside * observed - ready * share(sum(SAMPLES_OUTSIDE), samples) - *debt
            }
            false => least,
        };
        let blocked_outside = estimate.max(least).min(most);
        *debt = (blocked_outside - estimate).clamp(0.0, blocked);

        // A thread waits for a core in proportion to its use of one, and also when a wait ends.
        let (crowding, ready_outside) = (share(runnable, ready), outside - blocked_outside);
        let runnable_outside = (ready_outside * crowding).min(runnable);
        let (calls, runnable_inside) = (recorded - waits, runnable - runnable_outside);
        let in_calls = (calls * crowding)
            .max(runnable_inside - waits)
            .min(runnable_inside);
        let faulting = blocked_outside.min(sum(&[Doing::BlockedFaulting]));
        Self {
            on_core: share(ready_outside - runnable_outside, outside),
            runnable: share(runnable_outside, outside),
            faulting: share(faulting, outside),
            blocked: share(blocked_outside - faulting, outside),
            runnable_in_calls: share(in_calls, calls),
            runnable_in_waits: share(runnable_inside - in_calls, waits),
        }
    }

    /// `mix` gives the shares of the time on a core that were in faults, libraries and MPI.
    fn apply(&self, seen: &Seen, [faults, libraries, mpi]: [f64; 3]) -> Stretch {
        let (sums, outside, library) = (&seen.sums, seen.outside(), seen.library());
        let (in_call, in_wait) = (1.0 - self.runnable_in_calls, 1.0 - self.runnable_in_waits);
        let collective = library * share(sums.one(Doing::CollectiveCall), sums.of(LIBRARY_CALLS));
        let on_core = outside * self.on_core;
        let mut own = Shares::default();
        own[Cause::FileCalls] = sums.calls() * in_call;
        own[Cause::PageFaults] = outside * self.faulting + on_core * faults;
        own[Cause::IoLibraries] = (library - collective) * in_call + on_core * libraries;
        own[Cause::Network] = sums.one(Doing::WaitingRemotely) * in_wait;
        own[Cause::Runnable] = outside * self.runnable
            + (sums.calls() + library) * self.runnable_in_calls
            + sums.of(WAITS) * self.runnable_in_waits;
        own[Cause::Compute] = on_core * (1.0 - faults - libraries - mpi).max(0.0);
        own[Cause::OtherWaits] = sums.one(Doing::Sleeping) * in_wait;
        let waits = [Doing::Waiting, Doing::WaitingLocally];
        let waits = seen
            .details
            .iter()
            .filter(|(it, _)| waits.contains(&it.doing));
        Stretch {
            start_ns: seen.start_ns,
            own,
            waiting: sums.one(Doing::Waiting) * in_wait + outside * self.blocked,
            waiting_locally: sums.one(Doing::WaitingLocally) * in_wait,
            in_mpi: on_core * mpi,
            in_collective: collective * in_call,
            waiting_at: waits
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .and_then(|(it, _)| it.stack),
            call_share: (sums.calls() + sums.of(LIBRARY_CALLS) > 0.0).then_some(in_call),
            outside,
        }
    }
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
        });
        let (mut stretches, mut charges, mut debt) = (Vec::new(), Vec::new(), 0.0);
        for (at, window) in windows.iter().enumerate() {
            let near = |found: &[Option<usize>]| found[at].map_or(&[][..], |at| windows[at]);
            let division = Division::of(window, &mut debt);
            let outside: f64 = window.iter().map(Seen::outside).sum();
            let whole = stretches.len()..stretches.len() + window.len();
            let mut charge =
                |stretches: &Range<usize>, cause, like: Option<&TimeSlice>, ns: f64, bytes| {
                    let (stack, path) = like.map_or((None, None), |it| (it.stack, it.path));
                    let (stretches, at_ns) = (stretches.clone(), table[stretches.start].start_ns);
                    if ns > 0.0 || bytes > 0 {
                        charges.push(Charge {
                            stretches,
                            at_ns,
                            cause,
                            stack,
                            path,
                            ns,
                            bytes,
                        });
                    }
                };

            let samples: f64 = near(&sampled)
                .iter()
                .map(|it| it.sums.of(SAMPLES_OUTSIDE))
                .sum();
            let main_file = details(near(&moved), FILE_CALLS).max_by_key(|(it, _)| it.bytes);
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
                        charge(&whole, Cause::PageFaults, Some(sample), ns, bytes);
                    }
                    (_, Some(Work::Library(_))) => {
                        mix[1] += part;
                        let path = main_file.and_then(|(it, _)| it.path);
                        charge(
                            &whole,
                            Cause::IoLibraries,
                            Some(&TimeSlice { path, ..*sample }),
                            ns,
                            0,
                        );
                    }
                    (_, Some(Work::Mpi)) => mix[2] += part,
                    (_, Some(Work::Other) | None) => {}
                }
            }

            let faults = details(near(&faulted), &[Doing::Faulting]);
            let (blocked, weight) = (
                outside * division.faulting,
                faults.clone().map(|it| it.1 + 1.0).sum(),
            );
            faults.for_each(|(it, ns)| {
                charge(
                    &whole,
                    Cause::PageFaults,
                    Some(it),
                    blocked * share(ns + 1.0, weight),
                    0,
                )
            });
            if weight == 0.0 {
                charge(&whole, Cause::PageFaults, None, blocked, 0);
            }

            for seen in *window {
                let own = stretches.len()..stretches.len() + 1;
                for (slice, ns) in &seen.details {
                    let (cause, runnable) = match slice.doing {
                        Doing::OtherCall => (Cause::FileCalls, division.runnable_in_calls),
                        Doing::WaitingRemotely => (Cause::Network, division.runnable_in_waits),
                        Doing::Sleeping => (Cause::OtherWaits, division.runnable_in_waits),
                        _ => continue,
                    };
                    charge(&own, cause, Some(slice), ns * (1.0 - runnable), slice.bytes);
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
