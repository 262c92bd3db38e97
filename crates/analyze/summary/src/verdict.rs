//! What to tell the owner of a run first.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Gap};

use crate::counted_time::CountedTime;
use crate::time::{Cause, Split};
use crate::totals::Totals;

/// A run's state, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// The storage refused data, or failed to give it back.
    Errors,
    /// There is something to change.
    Findings,
    /// No rule applies, yet much of the run is I/O.
    IoBound,
    /// Little of it was seen to be I/O, but more may be hidden.
    Unknown,
    /// Little of it is I/O, and nothing could hide more.
    Healthy,
}

impl State {
    /// A run is bound by I/O from this share of its time.
    pub const BOUND_PERCENT: u64 = 10;
    /// And only if that is at least this long.
    pub const BOUND_NS: u64 = 50_000_000;

    /// The word used in output. It never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Errors => "errors",
            Self::Findings => "findings",
            Self::IoBound => "io_bound",
            Self::Unknown => "unknown",
            Self::Healthy => "healthy",
        }
    }
}

/// Why a run may have more I/O than was seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A gap of this reason.
    Gap(String),
    /// Some calls never returned.
    Unfinished,
    /// It mostly waited, and a wait never ended.
    Stuck,
    /// It mostly slept beside other threads' calls. Nothing tells whether it was polling for their end.
    Asleep,
    /// Its I/O is a small share only because it waited for a core, or for the spool.
    HeldUp,
    /// How long it ran is not known.
    NoEnd,
    /// These causes were not measured, and the time that they could lie in is enough to matter.
    Unmeasured(Vec<Cause>),
}

/// The judgement of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunVerdict {
    /// Its state.
    pub state: State,
    /// Whatever the state, whether much of the run is I/O.
    pub is_io_bound: bool,
    /// Whatever the state, what could hide I/O.
    pub doubts: Vec<Doubt>,
    /// The time that the run's split is of: its duration, or how far it has got.
    pub elapsed_ns: Option<u64>,
}

/// What a verdict goes by.
pub(crate) struct Evidence<'a> {
    pub(crate) has_failures: bool,
    pub(crate) has_findings: bool,
    pub(crate) has_unfinished: bool,
    pub(crate) has_endless_wait: bool,
    /// The time in calls, added up over threads.
    pub(crate) calls_ns: u64,
    /// How long its threads waited for room in the spool.
    pub(crate) spool_wait_ns: u64,
    pub(crate) gaps: Vec<&'a Gap>,
    /// With the elapsed time that it is of.
    pub(crate) time: Option<(Split, u64)>,
}

fn is_bound(io_ns: u64, run_ns: u64) -> bool {
    io_ns >= State::BOUND_NS
        && u128::from(io_ns) * 100 >= u128::from(run_ns) * u128::from(State::BOUND_PERCENT)
}

impl Evidence<'_> {
    pub(crate) fn verdict(&self) -> RunVerdict {
        let doubts = self.doubts();
        let is_io_bound = self
            .time
            .is_some_and(|(split, run_ns)| is_bound(split.io_ns(), run_ns));
        let state = match () {
            () if self.has_failures => State::Errors,
            () if self.has_findings => State::Findings,
            () if is_io_bound => State::IoBound,
            () if doubts.is_empty() => State::Healthy,
            () => State::Unknown,
        };
        let elapsed_ns = self.time.map(|(_, run_ns)| run_ns);
        RunVerdict {
            state,
            is_io_bound,
            doubts,
            elapsed_ns,
        }
    }

    fn doubts(&self) -> Vec<Doubt> {
        let is_measured = |cause| {
            self.time
                .is_some_and(|(split, _)| split.ns(cause).is_some())
        };
        // Mapped files hide nothing once their faults are timed.
        let hides = |gap: &&&Gap| {
            gap.may_hide_io() && !(gap.reason == "mmap" && is_measured(Cause::PageFaults))
        };
        let mut reasons = Vec::from_iter(self.gaps.iter().filter(hides).map(|gap| &gap.reason));
        reasons.sort();
        reasons.dedup();
        let mut doubts = Vec::from_iter(reasons.into_iter().cloned().map(Doubt::Gap));
        doubts.extend(self.has_unfinished.then_some(Doubt::Unfinished));
        let Some((split, run_ns)) = self.time else {
            doubts.push(Doubt::NoEnd);
            return doubts;
        };
        let [runnable_ns, waits_ns] =
            [Cause::Runnable, Cause::OtherWaits].map(|it| split.ns(it).unwrap_or(0));
        doubts.extend((self.has_endless_wait && waits_ns > run_ns / 2).then_some(Doubt::Stuck));
        let is_asleep = waits_ns > run_ns / 2 && self.calls_ns > waits_ns / 2;
        if is_asleep && is_bound(self.calls_ns, run_ns) && !is_bound(split.io_ns(), run_ns) {
            doubts.push(Doubt::Asleep);
        }
        let own_ns =
            run_ns.saturating_sub(runnable_ns.saturating_add(waits_ns.min(self.spool_wait_ns)));
        if is_bound(split.io_ns(), own_ns) && !is_bound(split.io_ns(), run_ns) {
            doubts.push(Doubt::HeldUp);
        }
        let unmeasured = Vec::from_iter(
            Cause::ALL
                .into_iter()
                .filter(|&it| it.is_io() && !is_measured(it)),
        );
        // Libraries run on a core. The other causes could lie in any wait as well.
        let innocent = match unmeasured[..] {
            [Cause::IoLibraries] => &[Cause::Runnable, Cause::OtherWaits][..],
            _ => &[Cause::Runnable],
        };
        let innocent_ns = innocent.iter().filter_map(|&cause| split.ns(cause)).sum();
        if !unmeasured.is_empty() && is_bound(run_ns.saturating_sub(innocent_ns), run_ns) {
            doubts.push(Doubt::Unmeasured(unmeasured));
        }
        doubts
    }
}

/// All that an input without time slices can say: for how long its calls held the run up.
///
/// In a parallel job that is the time of the slowest rank, for which the others wait. Otherwise it
/// is `busy_ns`, in which some call was in progress.
pub(crate) fn coarse_split(
    catalog: &Catalog,
    counted: Option<CountedTime>,
    by_process: &[Totals],
    busy_ns: u64,
) -> Option<Split> {
    let mut by_rank = FxHashMap::<u32, u64>::default();
    for (process, totals) in catalog.processes.iter().zip(by_process) {
        if let Some(rank) = process.rank {
            let sum = by_rank.entry(rank).or_default();
            *sum = sum.saturating_add(totals.duration_ns);
        }
    }
    let slowest_ns = by_rank.values().max().filter(|_| by_rank.len() > 1);
    let ns = (counted.map(|it| it.ns)).unwrap_or(*slowest_ns.unwrap_or(&busy_ns));
    let run_ns = catalog.run.duration_ns?;
    let ns = ns.min(run_ns);
    Some(Split::new(Cause::ALL.map(|cause| match cause {
        Cause::FileCalls => Some(ns),
        Cause::IoLibraries => Some(counted?.library_ns?.min(run_ns - ns)),
        _ => None,
    })))
}
