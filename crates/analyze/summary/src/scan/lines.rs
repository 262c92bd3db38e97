//! The lines that a run waited for longest.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use wakeline_model::{Event, Op, Origin, ProcessId, StackId};

use crate::Site;
use crate::by_site::BySite;
use crate::fold::NO_SITE;
use crate::time::{Cause, RunTime};

/// A thread's calls from one stack within 2²⁰ ns are weighed together, which costs far less.
const WINDOW_BITS: u32 = 20;

/// What a line spends its time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Work {
    /// Recorded calls.
    Calls(Op),
    /// What has no events; see [`Place::cause`](crate::Place::cause).
    Other(Cause),
}

/// A line's I/O, with that of the threads that it waited for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CostlyLine {
    /// The line.
    pub site: Arc<Site>,
    /// Its part of the run's elapsed time. All lines together do not exceed the run.
    pub waited_ns: u64,
    /// Its finished calls, without those inside others.
    pub calls: u64,
    /// What took most of that time.
    pub work: Work,
    /// Whether it did anything else.
    pub is_mixed: bool,
}

impl CostlyLine {
    /// How many a run keeps.
    pub const MAX: usize = 3;
}

/// The sites of one input's stacks.
#[derive(Clone, Copy)]
pub(crate) struct Sites<'a> {
    pub(crate) of_stack: &'a [u32],
    pub(crate) rows: &'a [Option<(Arc<Site>, u64)>],
}

impl<'a> Sites<'a> {
    #[inline]
    pub(crate) fn row(self, stack: Option<StackId>) -> u32 {
        stack.map_or(NO_SITE, |id| self.of_stack[id.index()])
    }

    pub(super) fn site(self, row: u32) -> Option<&'a Arc<Site>> {
        self.rows[row as usize].as_ref().map(|(site, _)| site)
    }

    /// Work with none of the user's frames is charged to the user's line that waited for it.
    #[inline]
    pub(super) fn charged(self, stack: Option<StackId>, waiting_at: Option<StackId>) -> u32 {
        let own = self.row(stack);
        let is_users = || self.site(own).is_some_and(|it| it.origin == Origin::User);
        if waiting_at.is_none() || is_users() {
            own
        } else {
            self.row(waiting_at)
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Spent {
    ns: u64,
    calls: u64,
}

impl Spent {
    fn add(&mut self, ns: u64, calls: u64) {
        self.ns = self.ns.saturating_add(ns);
        self.calls = self.calls.saturating_add(calls);
    }
}

/// Calls of one thread, stack and operation that began close together.
struct Window {
    key: (u32, Option<StackId>, Op, u64),
    start_ns: u64,
    spent: Spent,
}

#[derive(Default)]
pub(crate) struct Lines {
    /// Those of the present block.
    windows: Vec<Window>,
    /// Where the latest of them are, by their stacks. A miss only begins another.
    recent: [usize; 32],
    by_site: BySite<Work, Spent>,
}

impl Lines {
    #[inline]
    pub(super) fn add(&mut self, event: &Event, op: Op, ns: u64) {
        let start_ns = event.start_ns;
        let key = (event.tid, event.stack, op, start_ns >> WINDOW_BITS);
        let slot = &mut self.recent[event.stack.map_or(op as usize, StackId::index) % 32];
        match self
            .windows
            .get_mut(*slot)
            .filter(|window| window.key == key)
        {
            Some(window) => {
                window.start_ns = window.start_ns.min(start_ns);
                window.spent.add(ns, 1);
            }
            None => {
                *slot = self.windows.len();
                self.windows.push(Window {
                    key,
                    start_ns,
                    spent: Spent { ns, calls: 1 },
                });
            }
        }
    }

    /// Without `time` every call has its full weight, and `unweighed` is told its start and length.
    pub(super) fn end_block(
        &mut self,
        process: ProcessId,
        time: Option<&RunTime>,
        sites: Sites<'_>,
        mut unweighed: impl FnMut(u64, u64),
    ) {
        let mut thread = None;
        for Window {
            key: (tid, stack, op, _),
            start_ns,
            spent: Spent { ns, calls },
        } in self.windows.drain(..)
        {
            if thread.is_none_or(|(known, _)| known != tid) {
                thread = time.map(|time| (tid, time.weights(process, tid)));
            }
            let waited = thread.map(|(_, weights)| weights.waited(start_ns, ns));
            if waited.is_none() {
                unweighed(start_ns, ns);
            }
            let site = sites.charged(stack, waited.and_then(|it| it.waiting_at));
            let spent = self.by_site.get(site, Work::Calls(op));
            spent.add(waited.map_or(ns, |it| it.ns as u64), calls);
        }
    }

    pub(super) fn charge(&mut self, site: u32, work: Work, ns: u64, calls: u64) {
        self.by_site.get(site, work).add(ns, calls);
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        for ((site, work), more) in other.by_site.drain() {
            self.charge(site, work, more.ns, more.calls);
        }
    }

    /// The costliest lines, scaled down if all of them come to more than `limit_ns`.
    pub(crate) fn costliest(mut self, sites: Sites<'_>, limit_ns: u64) -> Vec<CostlyLine> {
        let mut works = Vec::from_iter(self.by_site.drain());
        let all_ns = works.iter().fold(1, |sum, it| sum + u128::from(it.1.ns));
        works.sort_unstable_by_key(|&(key, spent)| (Reverse(spent.ns), key));
        let mut lines = BTreeMap::<u32, (Work, bool, Spent)>::new();
        for ((site, work), spent) in works {
            let line = lines.entry(site).and_modify(|line| line.1 = true);
            line.or_insert((work, false, Spent::default()))
                .2
                .add(spent.ns, spent.calls);
        }
        let line = |(site, (work, is_mixed, Spent { ns, calls }))| {
            let scaled = u128::from(ns) * (u128::from(limit_ns) + 1) / all_ns;
            Some(CostlyLine {
                site: sites.site(site)?.clone(),
                waited_ns: scaled.min(ns.into()) as u64,
                calls,
                work,
                is_mixed,
            })
        };
        let mut lines = Vec::from_iter(lines.into_iter().filter_map(line));
        lines.sort_by_key(|line| Reverse(line.waited_ns));
        lines.truncate(CostlyLine::MAX);
        lines
    }
}
