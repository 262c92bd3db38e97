//! Following a leading thread's waits to the threads that it waits for.
//!
//! Nothing records who woke whom. In each interval, a process's main thread shares its wait among
//! its other threads and its children, as far as those were busy. A child counts as what its own
//! main thread comes to, so I/O that is hidden behind that thread's work stays hidden.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, ProcessId, StackId};

use super::division::Stretch;
use super::libraries::is_users;
use super::slack::with_slack;
use super::split::{Cause, Shares};
use super::table::share;
use super::thread::Thread;

/// How much of a stretch the run waited for.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    pub busy: f64,
    pub network: f64,
    /// The innermost wait on the way that has a line of the user's.
    pub waiting_at: Option<StackId>,
    /// How much of the stretch's own local wait is the network's.
    pub local_network_ns: f64,
}

/// A stretch while its interval is worked on.
#[derive(Default)]
struct Node {
    /// The node that waits for it.
    waiter: Option<usize>,
    /// What those that it may wait for come to.
    below: Shares,
    /// The shares of their busy time, and of their time on the network, that it waited for.
    taken: [f64; 2],
    local_network_ns: f64,
}

impl Node {
    /// What the stretch comes to. Those that are busy come first: many a thread idles on a socket.
    fn resolve(&mut self, stretch: &Stretch) -> Shares {
        let (mut all, mut busy) = (stretch.own, self.below);
        (busy[Cause::Network], busy[Cause::OtherWaits]) = (0.0, 0.0);
        let waited = stretch.waiting + stretch.waiting_locally;
        let for_busy = waited.min(busy.busy());
        let local = (waited - for_busy) * share(stretch.waiting_locally, waited);
        let for_network = (waited - for_busy - local).min(self.below[Cause::Network]);
        self.taken = [
            share(for_busy, busy.busy()),
            share(for_network, self.below[Cause::Network]),
        ];
        self.local_network_ns = local;
        all.add(&busy, self.taken[0]);
        all[Cause::Network] += for_network + local;
        all[Cause::OtherWaits] += waited - for_busy - for_network - local;
        all
    }
}

/// `threads` are those of one leader's tree, the leading thread first, and each process's after its
/// parent's with its main thread first. Gives the leader's time, and the weight of each stretch.
/// `resolved` is told what each stretch of each thread comes to, in order of time.
pub(super) fn follow(
    catalog: &Catalog,
    threads: &[Thread],
    mut resolved: impl FnMut(usize, Shares),
) -> (Shares, Vec<Vec<Weight>>) {
    let mut order: Vec<_> = (threads.iter().enumerate())
        .flat_map(|(thread, it)| {
            (it.stretches.iter().enumerate()).map(move |(at, it)| (it.start_ns, thread, at))
        })
        .collect();
    order.sort_unstable();
    let weights = threads
        .iter()
        .map(|it| vec![Weight::default(); it.stretches.len()]);
    let (mut total, mut weights) = (Shares::default(), Vec::from_iter(weights));
    let (mut nodes, mut mains) = (Vec::new(), FxHashMap::<ProcessId, usize>::default());
    let unawaited = with_slack(catalog, threads);
    for group in order.chunk_by(|a, b| a.0 == b.0) {
        let stretch = |node: usize| &threads[group[node].1].stretches[group[node].2];
        nodes.clear();
        mains.clear();
        for (node, &(_, thread, _)) in group.iter().enumerate() {
            let Thread {
                process, is_main, ..
            } = threads[thread];
            // An orphan passes to the nearest ancestor that is still there.
            let line =
                std::iter::successors(Some(process), |id| catalog.processes[id.index()].parent);
            let waiter = line
                .take(MOST_ANCESTORS)
                .find_map(|id| mains.get(&id).copied());
            let waiter = waiter.or((node > 0 && group[0].1 == 0).then_some(0));
            nodes.push(Node {
                waiter: waiter.filter(|_| !(is_main && unawaited.contains(&process))),
                ..Node::default()
            });
            if is_main {
                mains.insert(process, node);
            }
        }
        for node in (0..nodes.len()).rev() {
            let all = nodes[node].resolve(stretch(node));
            resolved(group[node].1, all);
            match nodes[node].waiter {
                Some(waiter) => nodes[waiter].below.add(&all, 1.0),
                None if group[node].1 == 0 => total.add(&all, 1.0),
                None => {}
            }
        }
        for (node, &(_, thread, at)) in group.iter().enumerate() {
            let mut weight = match nodes[node].waiter {
                Some(waiter) => {
                    let (above, [busy, network]) = (
                        weights[group[waiter].1][group[waiter].2],
                        nodes[waiter].taken,
                    );
                    Weight {
                        busy: above.busy * busy,
                        network: above.network * network,
                        waiting_at: stretch(waiter)
                            .waiting_at
                            .filter(|stack| is_users(catalog, *stack))
                            .or(above.waiting_at),
                        ..above
                    }
                }
                None if thread == 0 => Weight {
                    busy: 1.0,
                    network: 1.0,
                    ..Weight::default()
                },
                None => Weight::default(),
            };
            weight.local_network_ns = nodes[node].local_network_ns;
            weights[thread][at] = weight;
        }
    }
    (total, weights)
}

/// Past so many that are gone, an orphan passes straight to the leader.
const MOST_ANCESTORS: usize = 32;
