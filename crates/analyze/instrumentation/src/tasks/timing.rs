//! What the measured times say about a graph: its critical path, and where its order was broken.

use wakeline_model::{Catalog, ProcessId, TaskRun};

use super::{TaskEdge, TaskNode};

/// When a task ran. Several runs of one task are taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    /// The process of its first run.
    pub process: ProcessId,
    /// The thread of that.
    pub tid: u32,
    /// When that began.
    pub start_ns: u64,
    /// The latest time at which it is known to have been running.
    pub end_ns: u64,
    /// The sum of its runs; `None` if one never ended.
    pub duration_ns: Option<u64>,
    /// How often it ran.
    pub runs: u64,
}

impl Execution {
    pub(super) fn with(known: Option<Self>, run: &TaskRun) -> Self {
        let new = Self {
            process: run.process,
            tid: run.tid,
            start_ns: run.start_ns,
            end_ns: run.start_ns.saturating_add(run.duration_ns.unwrap_or(0)),
            duration_ns: run.duration_ns,
            runs: 1,
        };
        let Some(known) = known else { return new };
        let [one, other] = [known, new].map(|it| (it.start_ns, it.process, it.tid));
        let (start_ns, process, tid) = one.min(other);
        let durations = known.duration_ns.zip(new.duration_ns);
        Self {
            process,
            tid,
            start_ns,
            end_ns: known.end_ns.max(new.end_ns),
            duration_ns: durations.map(|(a, b)| a.saturating_add(b)),
            runs: known.runs + 1,
        }
    }
}

/// A task began before one that it depends on had ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OrderViolation {
    /// The position of the task that should have ended first.
    pub from: u32,
    /// The position of the task that did not wait.
    pub to: u32,
    /// How long both were running; 0 if `to` was over before `from` began.
    pub overlap_ns: u64,
}

/// The chain with the most time, and that time. A task that was not measured weighs nothing.
pub(super) fn critical_path(tasks: &[TaskNode], edges: &[TaskEdge]) -> (Vec<u32>, u64) {
    let weight = |task: &TaskNode| task.duration_ns().unwrap_or(0);
    // Time, then length: a tie goes to the longer chain, which has no redundant edge.
    let mut chains: Vec<_> = tasks.iter().map(|task| (weight(task), 1u32)).collect();
    let mut previous = vec![None; tasks.len()];
    for edge in edges {
        let (to, (ns, length)) = (edge.to as usize, chains[edge.from as usize]);
        let chain = (ns.saturating_add(weight(&tasks[to])), length + 1);
        if chain > chains[to] {
            (chains[to], previous[to]) = (chain, Some(edge.from));
        }
    }
    let last = (0..tasks.len() as u32)
        .rev()
        .max_by_key(|&task| chains[task as usize]);
    let mut path: Vec<_> = std::iter::successors(last, |&task| previous[task as usize]).collect();
    path.reverse();
    (path, last.map_or(0, |task| chains[task as usize].0))
}

pub(super) fn violations(
    tasks: &[TaskNode],
    edges: &[TaskEdge],
    catalog: &Catalog,
) -> Vec<OrderViolation> {
    // The times of two hosts can each be off by the uncertainty of the job's clock.
    let uncertainty_ns = catalog.run.clock.and_then(|clock| clock.uncertainty_ns);
    let is_early = |first: Execution, second: Execution| {
        let [one, other] = [first, second].map(|it| &catalog.processes[it.process.index()].host);
        let margin_ns = match one == other {
            true => 0,
            false => uncertainty_ns.map_or(u64::MAX, |ns| ns.saturating_mul(2)),
        };
        second.start_ns.saturating_add(margin_ns) < first.end_ns
    };
    // A task without times passes on the ancestor that ended last, so that it hides nothing.
    let mut awaited: Vec<_> = (tasks.iter().zip(0u32..))
        .map(|(task, position)| task.execution.map(|ran| (position, ran)))
        .collect();
    let mut found = Vec::new();
    for edge in edges {
        let Some((from, first)) = awaited[edge.from as usize] else {
            continue;
        };
        let to = edge.to as usize;
        match tasks[to].execution {
            Some(second) if is_early(first, second) => {
                let both_from = first.start_ns.max(second.start_ns);
                found.push(OrderViolation {
                    from,
                    to: edge.to,
                    overlap_ns: first.end_ns.min(second.end_ns).saturating_sub(both_from),
                });
            }
            None if awaited[to].is_none_or(|(_, other)| other.end_ns < first.end_ns) => {
                awaited[to] = Some((from, first));
            }
            _ => {}
        }
    }
    found.sort_by_key(|it| (it.to, it.from));
    found.dedup();
    found
}
