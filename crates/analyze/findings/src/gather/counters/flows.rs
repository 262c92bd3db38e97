//! The traffic of shared and striped files, and the ranks that others waited for in them.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Call, FileCounters, Layer, Op, PathId, RankShare};

use super::classes::load;
use super::clock::within;
use super::mixed::Calls;
use super::records::Records;
use crate::caller::Caller;
use crate::gather::file_sample::FileSample;
use crate::gather::history::History;
use crate::gather::traffic::{Flows, Route, Spread};
use crate::gather::{files, plain_group};
use crate::group::{CallGroup, Class};
use crate::library_use::{Lateness, LibraryUse};
use crate::load::Load;
use crate::position::Position;

/// A rank that spends under this share of the others' time in collective calls came late to them.
const LATE_RANKS_SHARE: f64 = 0.5;
/// Unless system calls fill more than this share of that time: it may then only have left early.
const MOST_IN_KERNEL: f64 = 0.25;

impl Records<'_> {
    fn spread(&self, spread: &mut Spread, record: &FileCounters, part: Load) {
        if record.process.is_some() {
            return spread.add_rank(part);
        }
        let whole = Load {
            ns: record.duration_ns() as f64,
            ..load(record.reads.all) + load(record.writes.all)
        };
        spread.add_ranks(part, whole, self.ranks_of(record), record.balance);
    }

    /// Adds the program's own calls of one record.
    pub(super) fn add_asked(
        &self,
        flows: &mut Flows,
        record: &FileCounters,
        op: Op,
        calls: &Calls,
    ) {
        let route = Route {
            path: record.path,
            is_write: op == Op::Write,
            is_collective: calls.is_collective,
        };
        let flow = flows.by_route.entry(route).or_default();
        self.spread(&mut flow.asked, record, load(calls.own.all));
        if record.process.is_none() {
            flow.asked.slowest_ns = within(&calls.own, flow.asked.slowest_ns, calls.is_collective);
        }
        flows
            .viewed
            .extend((record.views > Some(0)).then_some(record.path));
    }

    /// Adds the system calls, once all the program's calls are there. In a file with both kinds of
    /// call, they go to the kind that asked for more.
    pub(super) fn add_kernel(&self, flows: &mut Flows) {
        for record in self.files.iter().filter(|it| it.layer == Layer::Posix) {
            let route = |is_write, is_collective| Route {
                path: record.path,
                is_write,
                is_collective,
            };
            let asked = |route: &Route| {
                flows
                    .by_route
                    .get(route)
                    .map_or(0.0, |it| it.asked.load.bytes)
            };
            let [reads, writes] = [false, true]
                .map(|it| route(it, asked(&route(it, true)) > asked(&route(it, false))));
            // Reading back holes is told from the program's reads only where it has next to none.
            let are_fills = record.beneath_mpiio
                && writes.is_collective
                && asked(&reads) * 20.0 < asked(&writes)
                && {
                    let own = load(record.reads.all);
                    asked(&reads) == 0.0 || own.bytes > asked(&reads) * 2.0 || own.bytes < own.calls
                };
            for (route, transfers) in [(reads, &record.reads), (writes, &record.writes)] {
                let is_fill = are_fills && !route.is_write;
                let Some(flow) = flows
                    .by_route
                    .get_mut(if is_fill { &writes } else { &route })
                else {
                    continue;
                };
                let spread = if is_fill {
                    &mut flow.fills
                } else {
                    &mut flow.kernel
                };
                self.spread(spread, record, load(transfers.all));
                if !is_fill {
                    flow.extent = flow.extent.max(transfers.extent.unwrap_or(0));
                }
                flow.block_bytes = flow.block_bytes.max(record.alignment_bytes.unwrap_or(0));
            }
        }
    }

    /// The last rank to reach a collective call does not wait in it, and so is the log's fastest.
    /// Ranks that are late in turns cannot be seen.
    pub(super) fn lateness(&self, flows: &Flows, history: &History<'_>) -> Option<CallGroup> {
        let routes = flows.by_route.iter().filter(|it| it.0.is_collective);
        let collective = FxHashSet::from_iter(routes.map(|it| it.0.path));
        // By file: all its ranks' calls, how many ranks those are, and the fastest.
        let mut by_file = BTreeMap::<PathId, (Load, f64, RankShare)>::new();
        let mut own_ns = FxHashMap::<u32, f64>::default();
        let mut kernel_ns = FxHashMap::<PathId, f64>::default();
        for record in &self.files {
            let (ns, all) = (
                record.duration_ns(),
                load(record.reads.all) + load(record.writes.all),
            );
            let rank = (record.process).and_then(|id| self.catalog.processes[id.index()].rank);
            let alone = rank.map(|rank| RankShare {
                rank,
                bytes: all.bytes as u64,
                duration_ns: ns,
            });
            let [fastest, slowest] = [
                record.balance.map(|it| it.fastest),
                record.balance.map(|it| it.slowest),
            ]
            .map(|it| it.or(alone));
            let (Some(fastest), Some(slowest)) = (fastest, slowest) else {
                continue;
            };
            match (collective.contains(&record.path), record.layer) {
                (true, Layer::MpiIo) => {
                    let sum = by_file
                        .entry(record.path)
                        .or_insert((Load::default(), 0.0, fastest));
                    let fastest = std::cmp::min_by_key(sum.2, fastest, |it| it.duration_ns);
                    *sum = (
                        sum.0
                            + Load {
                                ns: ns as f64,
                                ..all
                            },
                        sum.1 + self.ranks_of(record),
                        fastest,
                    );
                }
                (true, _) => {
                    let most = kernel_ns.entry(record.path).or_default();
                    *most = most.max(slowest.duration_ns as f64);
                }
                _ => *own_ns.entry(slowest.rank).or_default() += slowest.duration_ns as f64,
            }
        }
        // By rank: the waiting that it caused, for one rank and for all, and the files.
        let mut by_rank = BTreeMap::<u32, (f64, Load, f64, FileSample)>::new();
        for (path, (all, ranks, fastest)) in by_file {
            let least_ns = fastest.duration_ns as f64;
            let usual_ns = (all.ns - least_ns) / (ranks - 1.0).max(1.0);
            let is_late = ranks > 1.0
                && least_ns < usual_ns * LATE_RANKS_SHARE
                && kernel_ns
                    .get(&path)
                    .is_some_and(|it| *it < usual_ns * MOST_IN_KERNEL)
                && fastest.bytes as f64 * 2.0 >= all.bytes / ranks;
            if is_late {
                let sum = by_rank.entry(fastest.rank).or_default();
                let waiting = Load {
                    calls: all.calls,
                    bytes: 0.0,
                    ns: all.ns - least_ns * ranks,
                    waited_ns: 0.0,
                };
                (sum.0, sum.1, sum.2) = (
                    sum.0 + usual_ns - least_ns,
                    sum.1 + waiting,
                    sum.2 + least_ns * ranks,
                );
                sum.3.add(path, waiting.ns as u64);
            }
        }
        let caused_ns: f64 = by_rank.values().map(|it| it.1.ns).sum();
        let (rank, (late_ns, waiting, moving_ns, sample)) = by_rank
            .into_iter()
            .max_by(|a, b| a.1.1.ns.total_cmp(&b.1.1.ns))?;
        let (ranks, files) = (self.catalog.run.ranks?, files(&sample, history, Op::Write));
        let path = *files.paths.first()?;
        let is_write = flows.by_route.contains_key(&Route {
            path,
            is_write: true,
            is_collective: true,
        });
        let call = match is_write {
            true => Call::new("MPI_File_write_all", Layer::MpiIo, Op::Write),
            false => Call::new("MPI_File_read_all", Layer::MpiIo, Op::Read),
        };
        let mut loads = [Load::default(); Class::COUNT];
        loads[Class::Library as usize] = Load {
            waited_ns: waiting.ns / f64::from(ranks),
            ..waiting
        };
        Some(CallGroup {
            is_collective: true,
            caller: Caller::of(self.catalog, Position::default(), None, Layer::MpiIo),
            library: LibraryUse::Lateness(Lateness {
                rank,
                share: waiting.ns / caused_ns.max(1.0),
                arrivals: 0.0,
                ranks,
                line: None,
                own_fault: 1.0 - (own_ns.get(&rank).unwrap_or(&0.0) / late_ns.max(1.0)).min(1.0),
                moving_ns,
                path,
            }),
            ..plain_group(call, loads, files)
        })
    }
}
