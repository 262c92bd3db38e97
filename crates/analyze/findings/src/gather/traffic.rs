//! Sums each file's transfers by rank, from events or from counters, and gives them to the groups.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Arguments, Catalog, Event, Layer, Op, PathId, RankBalance, Striping};
use wakeline_summary::{into_inner, lock};

use super::history::History;
use crate::group::CallGroup;
use crate::load::Load;
use crate::traffic::{Kernel, SlowTarget, Stripes, Traffic};

type ByRank = BTreeMap<(Route, u32), RankSums>;

/// With fewer files on a target, there is no telling it from their ranks.
const FILES_TO_BLAME_A_TARGET: usize = 3;
const TARGET_SLOWDOWN: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Route {
    pub(super) path: PathId,
    pub(super) is_write: bool,
    pub(super) is_collective: bool,
}

/// Some calls, and how evenly the ranks shared them.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread {
    pub(super) load: Load,
    pub(super) ranks: f64,
    /// The sum of the squares of the ranks' bytes.
    squares: f64,
    pub(super) slowest_ns: f64,
}

impl Spread {
    pub(super) fn add_rank(&mut self, load: Load) {
        self.load = self.load + load;
        self.ranks += f64::from(load.calls > 0.0);
        self.squares += load.bytes * load.bytes;
        self.slowest_ns = self.slowest_ns.max(load.ns);
    }

    /// Adds a part of the sum over all `ranks`. Their `balance` is known only for the `whole`.
    pub(super) fn add_ranks(
        &mut self,
        load: Load,
        whole: Load,
        ranks: f64,
        balance: Option<RankBalance>,
    ) {
        let mean = whole.bytes / ranks;
        let variance = balance.and_then(|it| it.bytes_variance).unwrap_or(0.0);
        let movers = (whole.bytes * mean / (variance + mean * mean).max(1.0)).clamp(1.0, ranks);
        let slowest_ns = balance.map_or(load.ns, |it| it.slowest.duration_ns as f64);
        let its_part = slowest_ns * load.ns / whole.ns.max(1.0);
        let its_part = if balance.is_some() { its_part } else { 0.0 };
        self.load = self.load + load;
        self.ranks += ranks;
        self.squares += load.bytes * load.bytes / movers;
        self.slowest_ns = (self.slowest_ns).max((load.ns / movers).min(slowest_ns).max(its_part));
    }

    fn movers(&self) -> f64 {
        (self.load.bytes * self.load.bytes / self.squares.max(1.0))
            .round()
            .max(1.0)
    }
}

/// The transfers of one route.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    pub(super) asked: Spread,
    pub(super) kernel: Spread,
    pub(super) fills: Spread,
    pub(super) extent: u64,
    pub(super) block_bytes: u64,
}

/// What a job's calls did with its files.
#[derive(Default)]
pub(super) struct Flows {
    pub(super) by_route: FxHashMap<Route, Flow>,
    pub(super) viewed: FxHashSet<PathId>,
    cb_nodes: FxHashMap<PathId, u64>,
}

/// One rank's calls, bytes and time: as asked, at the kernel, and in filling holes. Whole numbers,
/// so that sums commute.
#[derive(Clone, Copy, Default)]
struct RankSums {
    sums: [[u64; 3]; 3],
    extent: u64,
}

impl RankSums {
    fn merge(&mut self, other: &Self) {
        let pairs = self
            .sums
            .as_flattened_mut()
            .iter_mut()
            .zip(other.sums.as_flattened());
        pairs.for_each(|(sum, more)| *sum = sum.saturating_add(*more));
        self.extent = self.extent.max(other.extent);
    }
}

/// Follows collective calls, and all transfers on striped files. Its memory follows the pairs of a
/// rank and such a file.
pub(super) struct TrafficPass<'a> {
    catalog: &'a Catalog,
    /// By call.
    is_collective: Vec<bool>,
    striped: FxHashSet<PathId>,
    found: Mutex<(ByRank, Flows)>,
}

impl<'a> TrafficPass<'a> {
    /// `None` if there is nothing to follow.
    pub(super) fn new(catalog: &'a Catalog, is_collective: Vec<bool>) -> Option<Self> {
        let is_of_use = is_collective.contains(&true) || !catalog.stripes.is_empty();
        (is_of_use && catalog.run.ranks > Some(1)).then(|| Self {
            catalog,
            is_collective,
            striped: catalog.stripes.iter().map(|it| it.path).collect(),
            found: Mutex::default(),
        })
    }

    /// Takes events of one process.
    pub(super) fn observe<'e>(&self, events: impl Iterator<Item = &'e Event>) {
        let mut events = events.peekable();
        let process = events
            .peek()
            .map(|it| &self.catalog.processes[it.process.index()]);
        let Some(rank) = process.and_then(|it| it.rank) else {
            return;
        };
        let mut own = FxHashMap::<Route, RankSums>::default();
        for event in events {
            let call = &self.catalog.calls[event.call.index()];
            if !matches!(call.op, Op::Read | Op::Write) {
                if call.layer == Layer::MpiIo {
                    self.note_settings(event, call.op);
                }
                continue;
            }
            let outer = event.parents.get(Layer::MpiIo).map(|it| it.call);
            let outer = outer.filter(|it| self.is_collective[it.index()]);
            if outer.is_none() && (call.layer.is_library() || !self.striped.contains(&event.path)) {
                continue;
            }
            let op = outer.map_or(call.op, |it| self.catalog.calls[it.index()].op);
            let (path, is_write, is_collective) = (event.path, op == Op::Write, outer.is_some());
            let route = Route {
                path,
                is_write,
                is_collective,
            };
            let (bytes, mut one) = (event.bytes.unwrap_or(0), RankSums::default());
            let sums = [1, bytes, event.duration_ns.unwrap_or(0)];
            match call.layer.is_library() {
                true => one.sums[0] = sums,
                false if call.op != op => one.sums[2] = sums,
                false => {
                    one.sums[usize::from(is_collective)..2].fill(sums);
                    one.extent = event.offset.map_or(0, |it| it.saturating_add(bytes));
                }
            }
            own.entry(route).or_default().merge(&one);
        }
        let all = &mut lock(&self.found).0;
        (own.iter()).for_each(|(route, sums)| all.entry((*route, rank)).or_default().merge(sums));
    }

    fn note_settings(&self, event: &Event, op: Op) {
        if op == Op::View {
            lock(&self.found).1.viewed.insert(event.path);
        }
        let arguments = event
            .arguments
            .map(|id| &self.catalog.arguments[id.index()]);
        if let Some(Arguments::Hints { given, .. }) = arguments
            && let Some((_, count)) = given.iter().find(|it| it.0 == "cb_nodes")
            && let Ok(count) = count.parse::<u64>()
        {
            let flows = &mut lock(&self.found).1;
            let least = flows.cb_nodes.entry(event.path).or_insert(count);
            *least = count.min(*least);
        }
    }

    pub(super) fn finish(self) -> Flows {
        let (by_rank, mut flows) = into_inner(self.found);
        for ((route, _), rank) in by_rank {
            let flow = flows.by_route.entry(route).or_default();
            let spreads = [&mut flow.asked, &mut flow.kernel, &mut flow.fills];
            for (spread, sums) in spreads.into_iter().zip(rank.sums) {
                let [calls, bytes, ns] = sums.map(|it| it as f64);
                spread.add_rank(Load {
                    calls,
                    bytes,
                    ns,
                    ..Load::default()
                });
            }
            flow.extent = flow.extent.max(rank.extent);
        }
        flows
    }
}

impl Flows {
    /// A file's collective reads and writes.
    pub(super) fn collective(&self, path: PathId) -> Load {
        let route = |is_write| Route {
            path,
            is_write,
            is_collective: true,
        };
        let flows = [false, true].map(|it| self.by_route.get(&route(it)));
        flows.into_iter().flatten().map(|it| it.asked.load).sum()
    }

    /// Tells each group of transfers how its shared files were reached, and a straggler's whether
    /// its target is to blame.
    pub(super) fn add_to(
        &self,
        catalog: &Catalog,
        history: &History<'_>,
        groups: &mut [CallGroup],
    ) {
        if self.by_route.is_empty() {
            return;
        }
        let layouts = FxHashMap::from_iter(catalog.stripes.iter().map(|it| (it.path, it)));
        let known_targets =
            (catalog.stripes.iter().flat_map(targets).max()).map_or(0, |it| it.saturating_add(1));
        let hosts_a_rank = hosts_a_rank(catalog);

        // Groups know their files by their last names.
        let mut by_name = BTreeMap::<Route, Traffic>::new();
        let mut shared = Vec::from_iter(self.by_route.iter().filter(|it| it.1.asked.ranks > 1.0));
        shared.sort_by_key(|it| *it.0);
        for (&route, flow) in shared {
            let (path, asked) = (route.path, flow.asked.load);
            let is_whole =
                flow.kernel.load.bytes * 2.0 >= asked.bytes && flow.kernel.load.calls > 0.0;
            let extent = if is_whole {
                flow.extent
            } else {
                flow.extent.max(asked.bytes as u64)
            };
            let stripes =
                (layouts.get(&path)).and_then(|it| Stripes::of(it, extent, known_targets));
            let traffic = Traffic {
                path,
                share: 0.0,
                ranks: flow.asked.ranks,
                hosts: (flow.asked.ranks * hosts_a_rank).round(),
                asked,
                elapsed_ns: flow.asked.slowest_ns,
                kernel: is_whole.then(|| Kernel {
                    load: flow.kernel.load,
                    fills: flow.fills.load,
                    movers: flow.kernel.movers(),
                    busiest_ns: flow.kernel.slowest_ns + flow.fills.slowest_ns,
                }),
                extent: extent as f64,
                stripes,
                block_bytes: stripes.map_or(flow.block_bytes as f64, |it| it.bytes),
                cb_nodes: self.cb_nodes.get(&path).copied(),
                has_view: self.viewed.contains(&path),
            };
            let path = history.last_name(path, 0).unwrap_or(path);
            by_name.insert(Route { path, ..route }, traffic);
        }
        let is_transfer = |it: &&mut CallGroup| matches!(it.call.op, Op::Read | Op::Write);
        for group in groups.iter_mut().filter(is_transfer) {
            let (is_write, is_collective) = (group.is_write(), group.is_collective);
            let route = |path| Route {
                path,
                is_write,
                is_collective,
            };
            let traffic = |&(path, share): &(PathId, f64)| {
                Some(Traffic {
                    share,
                    ..*by_name.get(&route(path))?
                })
            };
            group.traffic = group.files.shares.iter().filter_map(traffic).collect();
            if let Some(imbalance) = &mut group.imbalance {
                imbalance.target = self.slow_target(&layouts, route(imbalance.path));
            }
        }
    }

    /// The target of a file on which other files were slow too, against those that avoid it.
    fn slow_target(
        &self,
        layouts: &FxHashMap<PathId, &Striping>,
        slow: Route,
    ) -> Option<SlowTarget> {
        let size = self.by_route.get(&slow)?.kernel.load.bytes;
        let alike = layouts.values().filter_map(|layout| {
            let load = self
                .by_route
                .get(&Route {
                    path: layout.path,
                    ..slow
                })?
                .kernel
                .load;
            // A much smaller file's time is that of its calls, and not of its bytes.
            (load.bytes * 4.0 > size).then_some((load.ns / load.bytes, *layout))
        });
        let mut alike = Vec::from_iter(alike);
        alike.sort_by(|a, b| a.0.total_cmp(&b.0));
        let judged = targets(layouts.get(&slow.path)?).filter_map(|index| {
            let is_on_it = |it: &&(f64, &Striping)| targets(it.1).any(|it| it == index);
            let (own, others): (Vec<&(f64, _)>, Vec<_>) = alike.iter().partition(is_on_it);
            let [own_ns, usual_ns] = [&own, &others].map(|it| Some(it.get(it.len() / 2)?.0));
            let slowdown = own_ns? / usual_ns?.max(f64::MIN_POSITIVE);
            let files = own.len() as u64;
            (own.len().min(others.len()) >= FILES_TO_BLAME_A_TARGET && slowdown >= TARGET_SLOWDOWN)
                .then_some(SlowTarget {
                    index,
                    files,
                    slowdown,
                })
        });
        judged.max_by(|a, b| a.slowdown.total_cmp(&b.slowdown))
    }
}

fn targets(layout: &Striping) -> impl Iterator<Item = u64> {
    layout.components.iter().flat_map(|it| &it.targets).copied()
}

/// The hosts that have ranks, over the number of ranks.
pub(super) fn hosts_a_rank(catalog: &Catalog) -> f64 {
    let ranked = catalog.processes.iter().filter(|it| it.rank.is_some());
    let hosts = FxHashSet::from_iter(ranked.map(|it| &it.host)).len() as f64;
    hosts / f64::from(catalog.run.ranks.unwrap_or(1).max(1))
}
