//! Sums an input's tallies of calls, in place of its events and counters.

use rustc_hash::FxHashSet;
use wakeline_model::{CallTally, Op, Source};

use super::worker::Worker;
use super::{CallKey, Fold, Folded, Key, NO_SITE};
use crate::Totals;
use crate::filter::Selection;
use crate::sums::{Role, Sums};

fn sums(tally: &CallTally, op: Op) -> Sums {
    let (reads, writes) = (u64::from(op == Op::Read), u64::from(op == Op::Write));
    Sums {
        calls: tally.calls,
        failed: tally.failed,
        unfinished: tally.unfinished,
        reads: tally.calls * reads,
        writes: tally.calls * writes,
        bytes_read: tally.bytes * reads,
        bytes_written: tally.bytes * writes,
        buffered_calls: tally.buffered_calls,
        duration_ns: tally.duration_ns,
    }
}

/// The tallies that the filter keeps, each with its roles and its sums.
pub(crate) fn kept_tallies<'a>(
    source: &'a dyn Source,
    selection: &'a Selection<'_>,
) -> impl Iterator<Item = (&'a CallTally, &'static [Role], Sums)> {
    let (calls, tallies) = (&source.catalog().calls, source.call_tallies());
    let is_transfer = |it: &CallTally| matches!(calls[it.call.index()].op, Op::Read | Op::Write);
    let is_below = |it: &&CallTally| is_transfer(it) && !calls[it.call.index()].layer.is_library();
    let reach_the_kernel = FxHashSet::from_iter(tallies.iter().filter(is_below).map(|it| it.path));
    let kept = tallies.iter().filter(|it| selection.keeps_tally(it));
    kept.map(move |tally| {
        let call = &calls[tally.call.index()];
        let is_counted_below = !is_transfer(tally) || reach_the_kernel.contains(&tally.path);
        let roles = Role::of_sums(call.layer, tally.beneath_mpiio, is_counted_below);
        (tally, roles, sums(tally, call.op))
    })
}

impl Fold<'_> {
    /// `None` if the input has no tallies, or the filter asks for times, which tallies lack.
    pub(super) fn add_tallied(&self) -> Option<Folded> {
        let (catalog, tallies) = (self.source.catalog(), self.source.call_tallies());
        if tallies.is_empty() || self.selection.looks_at_times() {
            return None;
        }
        let rows = self.rows;
        let mut folded = Folded {
            by_process: vec![Totals::default(); catalog.processes.len()],
            ranks_by_path: vec![0; catalog.paths.len()],
            ..Folded::default()
        };
        let (mut worker, mut users) = (Worker::new(self.tables), FxHashSet::default());
        for (tally, roles, sums) in kept_tallies(self.source, self.selection) {
            let (call, op, _) = rows.of_call[tally.call.index()];
            for &role in roles {
                let key = Key {
                    site: tally.stack.map_or(NO_SITE, |id| rows.of_stack[id.index()]),
                    call: CallKey::new(call, op, role),
                    file: rows.file(tally.path),
                };
                worker.add(key, &sums);
                folded.by_process[tally.process.index()].add(&Totals::counted_once(role, &sums));
            }
            if let Some(rank) = catalog.processes[tally.process.index()].rank {
                folded.ranks_by_path[tally.path.index()] +=
                    u32::from(users.insert((tally.path, rank)));
            }
        }
        worker.finish();
        Some(folded)
    }
}
