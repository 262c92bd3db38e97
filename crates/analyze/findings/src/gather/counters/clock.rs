//! The elapsed time of counted calls, on the assumption that ranks work side by side.

use rustc_hash::FxHashMap;
use wakeline_model::{FileCounters, ProcessId, Transfers};

#[derive(Default)]
pub(super) struct Clock {
    shared_ns: f64,
    by_process: FxHashMap<ProcessId, f64>,
}

impl Clock {
    /// Adds `ns` of a record, with the transfers that took them and whether those were collective.
    pub(super) fn add(
        &mut self,
        record: &FileCounters,
        ranks: f64,
        ns: f64,
        of: Option<(&Transfers, bool)>,
    ) {
        if let Some(process) = record.process {
            return *self.by_process.entry(process).or_default() += ns;
        }
        let slowest = (record.balance).map_or(0.0, |it| {
            it.slowest.duration_ns as f64 / record.duration_ns() as f64
        });
        let ns = ns * slowest.max(1.0 / ranks).min(1.0);
        self.shared_ns += of.map_or(ns, |(transfers, are_collective)| {
            within(transfers, ns, are_collective)
        });
    }

    pub(super) fn elapsed_ns(&self) -> f64 {
        self.shared_ns + self.by_process.values().copied().fold(0.0, f64::max)
    }

    pub(super) fn has_several_processes(&self) -> bool {
        self.by_process.len() > 1
    }
}

/// No rank spent longer in some transfers than from the first's start to the last's end. A job
/// waits for the longest of its collective calls, whichever rank that was on.
pub(super) fn within(transfers: &Transfers, ns: f64, is_collective: bool) -> f64 {
    let least = transfers.longest_ns.filter(|_| is_collective).unwrap_or(0);
    let most = transfers
        .period_ns
        .filter(|it| it.1 > it.0)
        .map_or(u64::MAX, |it| it.1 - it.0);
    ns.max(least.min(transfers.all.duration_ns) as f64)
        .min(most as f64)
}
