//! What to tell the owner of a run first.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, FileCounters, Gap};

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
    counters: Option<&[&FileCounters]>,
    by_process: &[Totals],
    busy_ns: u64,
) -> Option<Split> {
    let mut by_rank = FxHashMap::<u32, u64>::default();
    let mut add = |rank: u32, ns: u64| {
        let sum = by_rank.entry(rank).or_default();
        *sum = sum.saturating_add(ns);
    };
    // Of a file that all ranks used, the log has their sum and their slowest.
    let (mut mean_ns, mut slowest_ns) = (0u64, 0);
    for file in counters
        .into_iter()
        .flatten()
        .filter(|it| !it.beneath_mpiio)
    {
        match file.process {
            Some(id) => add(id.0, file.duration_ns()),
            None => {
                let ranks = u64::from(catalog.run.ranks.unwrap_or(1).max(1));
                mean_ns = mean_ns.saturating_add(file.duration_ns() / ranks);
                slowest_ns = slowest_ns.max(file.balance.map_or(0, |it| it.slowest.duration_ns));
            }
        }
    }
    let listed = catalog
        .processes
        .iter()
        .zip(by_process)
        .filter(|_| counters.is_none());
    for (process, totals) in listed {
        process.rank.inspect(|&rank| add(rank, totals.duration_ns));
    }
    let ns = match by_rank.values().max().copied() {
        _ if counters.is_none() && by_rank.len() <= 1 => busy_ns,
        own_ns => own_ns.unwrap_or(0).saturating_add(mean_ns).max(slowest_ns),
    };
    let ns = ns.min(catalog.run.duration_ns?);
    Some(Split::new(
        Cause::ALL.map(|it| (it == Cause::FileCalls).then_some(ns)),
    ))
}
