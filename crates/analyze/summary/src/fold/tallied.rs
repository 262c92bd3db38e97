//! Sums an input's tallies of calls, in place of its events and counters.

use rustc_hash::FxHashSet;
use wakeline_model::{CallTally, Op};

use super::worker::Worker;
use super::{CallKey, Fold, Folded, Key, NO_SITE};
use crate::Totals;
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

impl Fold<'_> {
    /// `None` if the input has no tallies, or the filter asks for times, which tallies lack.
    pub(super) fn add_tallied(&self) -> Option<Folded> {
        let (catalog, tallies) = (self.source.catalog(), self.source.call_tallies());
        if tallies.is_empty() || self.selection.looks_at_times() {
            return None;
        }
        let rows = self.rows;
        let transfer_layer = |tally: &CallTally| {
            let (_, op, layer) = rows.of_call[tally.call.index()];
            matches!(op, Op::Read | Op::Write).then_some(layer)
        };
        let is_below = |it: &&CallTally| transfer_layer(it).is_some_and(|it| !it.is_library());
        let reach_the_kernel =
            FxHashSet::from_iter(tallies.iter().filter(is_below).map(|it| it.path));

        let mut folded = Folded {
            by_process: vec![Totals::default(); catalog.processes.len()],
            ranks_by_path: vec![0; catalog.paths.len()],
            ..Folded::default()
        };
        let (mut worker, mut users) = (Worker::new(self.tables), FxHashSet::default());
        for tally in tallies.iter().filter(|it| self.selection.keeps_tally(it)) {
            let (call, op, layer) = rows.of_call[tally.call.index()];
            let is_fallback =
                transfer_layer(tally).is_some() && !reach_the_kernel.contains(&tally.path);
            let roles: &[Role] = match layer {
                layer if layer.is_library() && is_fallback => &[Role::MpiIo, Role::Fallback],
                layer if layer.is_library() => &[Role::MpiIo],
                _ if tally.beneath_mpiio => &[Role::Nested],
                _ => &[Role::Direct],
            };
            let sums = sums(tally, op);
            for &role in roles {
                let key = Key {
                    site: tally.stack.map_or(NO_SITE, |id| rows.of_stack[id.index()]),
                    call: CallKey::new(call, role),
                    file: rows.of_path[tally.path.index()],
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
