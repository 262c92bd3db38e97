//! Accounting for every second of a run.
//!
//! The run's time is that of its leading thread: the main thread of the command, or the mean over
//! those of the ranks. [`division`] divides each thread's own time, [`ranks`] gives waits in MPI a
//! cause, and [`follow`] hands the leader's waits on to those that it waited for.

mod by_span;
mod division;
mod follow;
mod libraries;
mod ranks;
mod slack;
mod split;
mod table;
mod thread;
mod trees;
mod weights;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Gap, PathId, ProcessId, Source, StackId};

use crate::Selection;
use by_span::Parts;
pub use by_span::{PartTime, TimeBySpan};
use follow::Weight;
pub use libraries::{LibraryWork, is_in_mpi, library_work};
use ranks::Peers;
use split::Shares;
pub use split::{Cause, Split};
use thread::Thread;
use trees::{Evidence, Trees};
pub use weights::{Waited, Weights};

/// Where time went that has a stack and no event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// [`Cause::FileCalls`] stands for pipes, sockets, terminals and excluded files, without their
    /// waits. Time inside MPI-IO's calls is in their events, and not here.
    pub cause: Cause,
    /// It is the own time of calls of HDF5, netCDF or PnetCDF, and not what samples found around them.
    pub is_in_call: bool,
    /// The callers.
    pub stack: Option<StackId>,
    /// The user's line, on another thread, that was waiting.
    pub waiting_at: Option<StackId>,
    /// The mapped file of a fault. For a library, the file that the thread moved most of just then.
    pub path: Option<PathId>,
}

/// The time of one [`Place`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    /// Added up over threads.
    pub ns: f64,
    /// As [`Waited::ns`].
    pub waited_ns: f64,
    /// The part of `ns` in which page faults waited for storage.
    pub blocked_ns: f64,
    /// The bytes faulted in, or moved through pipes and sockets.
    pub bytes: u64,
}

impl Spent {
    /// Adds `more` to this.
    pub fn add(&mut self, more: &Self) {
        self.ns += more.ns;
        self.waited_ns += more.waited_ns;
        self.blocked_ns += more.blocked_ns;
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}

/// Where one run's time went.
#[derive(Debug, Default)]
pub struct RunTime {
    /// The whole run, whatever the filter.
    pub split: Split,
    /// Of the processes and times that the filter keeps. Paths are left to the caller.
    pub places: Vec<(Place, Spent)>,
    /// Likewise, where threads computed or slept.
    pub other_places: Vec<(Place, Spent)>,
    /// The same, by process and cause.
    pub by_process: Vec<(ProcessId, Cause, Spent)>,
    /// Whether a main thread began a wait, as on a pipe, that never ended.
    pub has_endless_wait: bool,
    /// Of the filter's processes, by span and by round.
    pub by_span: TimeBySpan,
    /// The blocks that could not be read.
    pub gaps: Vec<Gap>,
    weights: FxHashMap<(ProcessId, u32), Weights>,
}

/// Is shown who spent some time, the starts of its first and last interval, and where.
type Watch<'a> = dyn Fn(ProcessId, [u64; 2], &Place, &Spent) + Sync + 'a;

/// The sums over some leaders.
#[derive(Default)]
struct Sums {
    shares: Shares,
    places: FxHashMap<Place, Spent>,
    by_process: FxHashMap<(ProcessId, Cause), Spent>,
    weights: FxHashMap<(ProcessId, u32), Weights>,
    parts: Parts,
    evidence: Evidence,
}

impl RunTime {
    /// `None` if the input has no time slices, as a Darshan log or one of an earlier release.
    pub fn of(source: &dyn Source, selection: &Selection) -> Option<Self> {
        Self::with_spending(source, selection, &|_, _, _, _| {})
    }

    /// The same, which also shows `watch` each part of its places, from any thread.
    pub(crate) fn with_spending(
        source: &dyn Source,
        selection: &Selection,
        watch: &Watch<'_>,
    ) -> Option<Self> {
        let (trees, catalog) = (Trees::of(source)?, source.catalog());
        let ranks = (0..catalog.processes.len() as u32)
            .into_par_iter()
            .map(ProcessId);
        let ranks = ranks.filter(|id| catalog.processes[id.index()].rank.is_some());
        let add_rank = |mut peers: Peers, id| {
            peers.add(&trees.threads(id, false, &mut Evidence::default())[0]);
            peers
        };
        let peers = (ranks.fold(Peers::default, add_rank)).reduce(Peers::default, Peers::merged);

        let share = 1.0 / trees.trees.len() as f64;
        let add_tree = |mut sums: Sums, tree: &Vec<ProcessId>| {
            let threads = tree
                .iter()
                .flat_map(|id| trees.threads(*id, *id == tree[0], &mut sums.evidence));
            let mut threads = Vec::from_iter(threads);
            let settle = |it: &mut Thread| {
                Vec::from_iter(it.stretches.iter_mut().map(|it| peers.settle(it)))
            };
            let factors = Vec::from_iter(threads.iter_mut().map(settle));
            let mut resolved = vec![Vec::new(); threads.len()];
            let (shares, weights) = follow::follow(catalog, &threads, |at, shares| {
                if !trees.span_blocks[threads[at].process.index()].is_empty() {
                    resolved[at].push(shares);
                }
            });
            sums.parts.add_tree(&trees, selection, &threads, &resolved);
            sums.shares.add(&shares, share);
            for ((thread, mut weights), factors) in threads.iter().zip(weights).zip(factors) {
                for (weight, factor) in weights.iter_mut().zip(factors) {
                    weight.busy *= share * factor;
                    weight.network *= share;
                }
                sums.add_thread(thread, &weights, selection, watch);
            }
            sums
        };
        let sums = trees.trees.par_iter().fold(Sums::default, add_tree);
        Some(
            sums.reduce(Sums::default, Sums::merged)
                .finish(trees.duration_ns, catalog),
        )
    }

    /// The weights of a thread.
    pub fn weights(&self, process: ProcessId, tid: u32) -> &Weights {
        self.weights.get(&(process, tid)).unwrap_or(Weights::WHOLE)
    }
}

impl Sums {
    fn add_thread(
        &mut self,
        thread: &Thread,
        weights: &[Weight],
        selection: &Selection,
        watch: &Watch<'_>,
    ) {
        let mut spend = |[at_ns, last_ns]: [u64; 2], place: Place, spent: Spent| {
            if selection.keeps_process(thread.process)
                && selection.overlaps(at_ns, at_ns)
                && selection.keeps_stack(place.stack)
            {
                watch(thread.process, [at_ns, last_ns], &place, &spent);
                self.places.entry(place).or_default().add(&spent);
                self.by_process
                    .entry((thread.process, place.cause))
                    .or_default()
                    .add(&spent);
            }
        };
        let mut steps = Weights::default();
        for (stretch, weight) in thread.stretches.iter().zip(weights) {
            let (waiting_at, ns) = (weight.waiting_at, weight.local_network_ns);
            if let Some(share) = stretch.call_share {
                steps.push(stretch.start_ns, weight.busy * share, waiting_at);
            }
            if ns > 0.0 {
                let place = Place {
                    cause: Cause::Network,
                    is_in_call: false,
                    stack: stretch.waiting_at,
                    waiting_at,
                    path: None,
                };
                spend(
                    [stretch.start_ns; 2],
                    place,
                    Spent {
                        blocked_ns: 0.0,
                        ns,
                        waited_ns: ns * weight.network,
                        bytes: 0,
                    },
                );
            }
        }
        for charge in &thread.charges {
            // What is spread over several stretches lies outside their calls.
            let parts = (charge.stretches.clone())
                .map(|at| (&weights[at], thread.stretches[at].outside + 1.0));
            let weighted = parts.clone().map(|(weight, ns)| match charge.cause {
                Cause::Network => (weight, weight.network * ns),
                _ => (weight, weight.busy * ns),
            });
            let weight =
                weighted.clone().map(|it| it.1).sum::<f64>() / parts.map(|it| it.1).sum::<f64>();
            let heaviest = weighted.max_by(|a, b| a.1.total_cmp(&b.1));
            let place = Place {
                cause: charge.cause,
                is_in_call: charge.is_in_call,
                stack: charge.stack,
                waiting_at: heaviest.and_then(|(weight, _)| weight.waiting_at),
                path: charge.path,
            };
            let (ns, bytes) = (charge.ns, charge.bytes);
            spend(
                [
                    charge.at_ns,
                    thread.stretches[charge.stretches.end - 1].start_ns,
                ],
                place,
                Spent {
                    blocked_ns: if charge.is_blocked { ns } else { 0.0 },
                    ns,
                    waited_ns: ns * weight,
                    bytes,
                },
            );
        }
        self.weights.insert((thread.process, thread.tid), steps);
    }

    fn merged(mut self, other: Self) -> Self {
        self.shares.add(&other.shares, 1.0);
        (other.places.iter())
            .for_each(|(place, spent)| self.places.entry(*place).or_default().add(spent));
        self.by_process.extend(other.by_process);
        self.weights.extend(other.weights);
        self.parts.merge(other.parts);
        let (sum, more) = (&mut self.evidence, other.evidence);
        sum.has_readings |= more.has_readings;
        sum.has_samples |= more.has_samples;
        sum.has_endless_wait |= more.has_endless_wait;
        sum.lacks_samples |= more.lacks_samples;
        sum.gaps.extend(more.gaps);
        self
    }

    fn finish(self, duration_ns: u64, catalog: &Catalog) -> RunTime {
        let Evidence {
            has_readings,
            has_samples,
            lacks_samples,
            has_endless_wait,
            gaps,
        } = self.evidence;
        let is_sampled = has_samples || !lacks_samples && catalog.run.stacks;
        let is_measured = |cause| match cause {
            Cause::Runnable => has_readings,
            Cause::PageFaults => has_readings || is_sampled,
            Cause::IoLibraries => is_sampled,
            _ => true,
        };
        // Rounding leaves its error to the last cause, so that the sum is exact.
        let mut left_ns = duration_ns;
        let split = Cause::ALL.map(|cause| {
            let ns = match cause {
                Cause::OtherWaits => left_ns,
                _ => left_ns.min(self.shares[cause] as u64),
            };
            left_ns -= ns;
            (ns > 0 || is_measured(cause)).then_some(ns)
        });
        let mut places = Vec::from_iter(self.places);
        places.sort_unstable_by_key(|(place, _)| *place);
        let other_places = places.split_off(places.partition_point(|it| it.0.cause.is_io()));
        let mut by_process = Vec::from_iter(
            self.by_process
                .into_iter()
                .map(|((id, cause), it)| (id, cause, it)),
        );
        by_process.sort_unstable_by_key(|&(id, cause, _)| (id, cause));
        RunTime {
            split: Split::new(split),
            places,
            other_places,
            by_process,
            has_endless_wait,
            by_span: self.parts.finish(catalog, &is_measured),
            gaps,
            weights: self.weights,
        }
    }
}
