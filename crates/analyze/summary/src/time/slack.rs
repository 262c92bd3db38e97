//! Children that their parent did not wait for, although it waited while they ran.

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Catalog, Exit, Process, ProcessId, interval};

use super::thread::Thread;

/// A child has slack if it ends this much before the wait does, and by a tenth of its own life.
const LEAST_SLACK_NS: u64 = 50_000_000;

/// Whether a thread stayed in one recorded wait from before `from_ns` until `until_ns`.
fn keeps_waiting(thread: &Thread, from_ns: u64, until_ns: u64) -> bool {
    let at = |ns| (thread.stretches).partition_point(|it| interval(it.start_ns).end <= ns);
    let stretches = &thread.stretches[at(from_ns).saturating_sub(1)..at(until_ns)];
    let stack = stretches.first().and_then(|it| it.waiting_at);
    let in_that_wait = stretches
        .iter()
        .filter(|it| stack.is_some() && it.waiting_at == stack);
    in_that_wait.map(|it| it.waiting).sum::<f64>() >= 0.8 * (until_ns - from_ns) as f64
}

/// The processes whose end changed nothing: their parent started no other, and went on waiting
/// until a sibling that was there already exited of its own accord.
pub(super) fn with_slack(catalog: &Catalog, threads: &[Thread]) -> FxHashSet<ProcessId> {
    let mains = || threads.iter().filter(|thread| thread.is_main);
    let mut families = FxHashMap::<ProcessId, Vec<(ProcessId, &Process)>>::default();
    for Thread { process: id, .. } in mains() {
        let process = &catalog.processes[id.index()];
        if let Some(parent) = process.parent {
            families.entry(parent).or_default().push((*id, process));
        }
    }
    let mut found = FxHashSet::default();
    for parent in mains() {
        let mut children = families.remove(&parent.process).unwrap_or_default();
        children.sort_by_key(|(_, child)| child.start_ns);
        let exit_ns =
            |child: &Process| child.end_ns.filter(|_| matches!(child.exit, Exit::Code(_)));
        let latest_exits = Vec::from_iter(children.iter().scan(0, |latest, (_, child)| {
            *latest = exit_ns(child).unwrap_or(0).max(*latest);
            Some(*latest)
        }));
        for (id, child) in &children {
            let Some(end_ns) = child.end_ns.filter(|ns| *ns >= child.start_ns) else {
                continue;
            };
            let started = children.partition_point(|(_, it)| it.start_ns <= end_ns);
            let slack_ns = latest_exits[started - 1].saturating_sub(end_ns);
            if slack_ns >= LEAST_SLACK_NS.max((end_ns - child.start_ns) / 10)
                && (children.get(started))
                    .is_none_or(|(_, next)| next.start_ns >= end_ns + slack_ns)
                && keeps_waiting(parent, end_ns, end_ns + slack_ns)
            {
                found.insert(*id);
            }
        }
    }
    found
}
