//! Adds the calls that an input counts and does not list, so that each call is in the sums once.

use rustc_hash::FxHashSet;
use wakeline_model::{Call, CallSums, FileCounters, Gap, Layer, Op, PathId};

use super::worker::Worker;
use super::{CallKey, Fold, Folded, Key, NO_SITE};
use crate::Totals;
use crate::sums::{Role, Sums};

/// Counters time reads and writes, and all other calls together.
const OPS: [Op; 3] = [Op::Read, Op::Write, Op::Other];

/// The calls that counters stand for, in the order of `Rows::of_counted`.
pub(crate) fn counted_calls() -> impl Iterator<Item = Call> {
    let pairs = Layer::ALL
        .iter()
        .flat_map(|&layer| OPS.map(|op| (layer, op)));
    pairs.map(|(layer, op)| {
        Call::new(
            match layer {
                Layer::MpiIo if op != Op::Other => format!("MPI_File_{}", op.name()),
                Layer::Stdio if op != Op::Other => format!("f{}", op.name()),
                _ => op.name().to_owned(),
            },
            layer,
            op,
        )
    })
}

/// The files whose counters show a transfer below MPI-IO.
pub(crate) fn reach_the_kernel(counters: &[FileCounters]) -> impl Iterator<Item = PathId> {
    let moves = |file: &FileCounters| file.reads.all.calls > 0 || file.writes.all.calls > 0;
    let files = counters
        .iter()
        .filter(move |it| !it.layer.is_library() && moves(it));
    files.map(|file| file.path)
}

/// The calls that no event stands for, in the order of [`OPS`].
pub(crate) fn unlisted(file: &FileCounters) -> [Sums; 3] {
    let sums = |tally: CallSums| Sums {
        calls: tally.calls,
        duration_ns: tally.duration_ns,
        ..Sums::default()
    };
    let (reads, writes) = (file.reads.untraced(), file.writes.untraced());
    let others = [
        file.dups,
        file.seeks,
        file.stats,
        file.syncs,
        file.maps,
        file.renames,
        file.views,
    ];
    [
        Sums {
            reads: reads.calls,
            bytes_read: reads.bytes,
            ..sums(reads)
        },
        Sums {
            writes: writes.calls,
            bytes_written: writes.bytes,
            ..sums(writes)
        },
        Sums {
            calls: others
                .into_iter()
                .flatten()
                .fold(file.opens, u64::saturating_add),
            duration_ns: file.metadata_ns,
            ..Sums::default()
        },
    ]
}

impl Fold<'_> {
    pub(super) fn add_counted(&self, folded: &mut Folded) {
        let (catalog, counters) = (self.source.catalog(), self.source.counters());
        if counters.is_empty() {
            return;
        }
        let reach_the_kernel: FxHashSet<_> = reach_the_kernel(counters).collect();
        let mut worker = Worker::new(self.tables);
        let (mut users, mut ranks) = (FxHashSet::default(), vec![0; catalog.paths.len()]);
        let mut undecided = 0u64;
        for file in counters {
            let unlisted = unlisted(file);
            match self.selection.keeps_counters(file) {
                Some(true) => {}
                Some(false) => continue,
                None => {
                    undecided =
                        (unlisted.iter()).fold(undecided, |n, it| n.saturating_add(it.calls));
                    continue;
                }
            }
            let roles = Role::of_sums(
                file.layer,
                file.beneath_mpiio,
                reach_the_kernel.contains(&file.path),
            );
            let totals = match file.process {
                Some(process) => &mut folded.by_process[process.index()],
                None => &mut folded.of_all_ranks,
            };
            let calls = &self.rows.of_counted[OPS.len() * file.layer as usize..];
            for ((&call, op), sums) in calls.iter().zip(OPS).zip(&unlisted) {
                for &role in roles {
                    let key = Key {
                        site: NO_SITE,
                        call: CallKey::new(call, op, role),
                        file: self.rows.file(file.path),
                    };
                    worker.add(key, sums);
                    totals.add(&Totals::counted_once(role, sums));
                }
            }
            let ranks = &mut ranks[file.path.index()];
            let all_ranks = catalog.run.ranks.unwrap_or(u32::MAX);
            *ranks = match file.process {
                Some(process) => {
                    (*ranks + u32::from(users.insert((file.path, process)))).min(all_ranks)
                }
                None => catalog.run.ranks.unwrap_or(1),
            };
        }
        worker.finish();
        folded.ranks_by_path.resize(ranks.len(), 0);
        for (listed, counted) in folded.ranks_by_path.iter_mut().zip(ranks) {
            *listed = counted.max(*listed);
        }
        folded.undecided = (undecided > 0).then(|| {
            let detail = format!(
                "The filter may leave out up to {undecided} calls that match it: the log has only \
                 their sums, over time or over ranks. Filter by path alone to count them."
            );
            Gap::new("counted", detail)
        });
    }
}
