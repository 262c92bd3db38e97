//! The rows of a heat map: the ranks of a parallel job, and otherwise processes.

use std::collections::BTreeMap;

use wakeline_model::Process;

use crate::Summary;

/// A rank with all its processes, or one process without a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Lane {
    /// The input it belongs to.
    pub input: usize,
    /// What it is.
    pub kind: LaneKind,
}

/// In the order that lanes are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LaneKind {
    /// A rank.
    Rank(u32),
    /// A process.
    Process {
        /// When it started.
        start_ns: u64,
        /// Its pid, which a later process may have too.
        pid: u32,
    },
}

impl Lane {
    /// The lane of a process of input number `input`.
    pub fn of(input: usize, process: &Process) -> Self {
        let (start_ns, pid) = (process.start_ns, process.pid);
        let kind = (process.rank).map_or(LaneKind::Process { start_ns, pid }, LaneKind::Rank);
        Self { input, kind }
    }
}

/// Numbers every rank, since an idle one is worth seeing, and every other process with a call.
pub(super) fn number(summary: &Summary) -> BTreeMap<Lane, u32> {
    let shown =
        (summary.processes.iter()).filter(|row| row.process.rank.is_some() || row.totals.calls > 0);
    let mut lanes: BTreeMap<_, _> = shown
        .map(|row| (Lane::of(row.input, &row.process), 0))
        .collect();
    lanes
        .values_mut()
        .zip(0..)
        .for_each(|(lane, number)| *lane = number);
    lanes
}
