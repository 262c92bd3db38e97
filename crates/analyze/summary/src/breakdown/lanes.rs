//! The rows of a heat map: the ranks of a parallel job, and otherwise processes.

use std::collections::BTreeMap;

use wakeline_model::Process;

use crate::{Filter, Summary, Totals};

/// A damaged header can claim any number of ranks.
const MAX_IDLE_RANKS: u32 = 1 << 18;

/// A rank with all its processes, or one process without a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Lane {
    /// The input it belongs to.
    pub input: usize,
    /// What it is.
    pub kind: LaneKind,
}

/// In the order that lanes are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

/// Every rank, since an idle one is worth seeing, and every other process with some I/O.
pub(super) fn list(summary: &Summary, filter: &Filter) -> BTreeMap<Lane, Totals> {
    let mut lanes = BTreeMap::<_, Totals>::new();
    for row in &summary.processes {
        if row.process.rank.is_some() || row.totals.cost() > (0, 0) {
            let lane = Lane::of(row.input, &row.process);
            lanes.entry(lane).or_default().add(&row.totals);
        }
    }
    // Counters list only the ranks with a record of their own, though the others moved data too.
    let runs = summary.runs.iter().enumerate();
    for (input, row) in runs.filter(|(_, row)| row.is_counted && filter.pids.is_empty()) {
        let ranks = 0..row.run.ranks.unwrap_or(0).min(MAX_IDLE_RANKS);
        for rank in ranks.filter(|rank| filter.ranks.is_empty() || filter.ranks.contains(rank)) {
            let kind = LaneKind::Rank(rank);
            lanes.entry(Lane { input, kind }).or_default();
        }
    }
    lanes
}
