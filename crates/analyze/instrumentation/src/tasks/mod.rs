//! The graph of dependences among tasks. Unlike a summary's, its memory follows their number.

mod cells;
mod edges;
mod programs;
mod reduction;
mod timing;

use rustc_hash::FxHashMap;
use wakeline_model::{Access, Catalog, Gap, NameId, ProcessId, Source};
use wakeline_summary::{Filter, Selection};

pub use edges::{Dependence, TaskEdge};
pub(crate) use programs::Submitters;
pub use timing::{Execution, OrderViolation};

use crate::Completeness;
use crate::collected::Scan;
use programs::{Place, Program};

/// The task graphs of an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGraphs {
    /// In order of process. No edge joins two.
    pub graphs: Vec<TaskGraph>,
    /// What is missing.
    pub completeness: Completeness,
}

/// The tasks that one program submitted, with those of any that it waits for or that wait for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGraph {
    /// The first process that submitted.
    pub process: ProcessId,
    /// See [`wakeline_model::Task::series`].
    pub series: u64,
    /// In order of submission.
    pub tasks: Vec<TaskNode>,
    /// Ordered by `to`, then by `from`.
    pub edges: Vec<TaskEdge>,
    /// The positions of the chain of dependent tasks with the most time, first to last.
    pub critical_path: Vec<u32>,
    /// That time. This and the next two are `None` if no task was measured.
    pub critical_path_ns: Option<u64>,
    /// The time of all tasks together.
    pub work_ns: Option<u64>,
    /// From the first task's start to the last one's end.
    pub elapsed_ns: Option<u64>,
    /// Ordered as the edges are.
    pub violations: Vec<OrderViolation>,
}

/// One task.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskNode {
    /// Its number in the graph. Those of each further program follow on from the one before.
    pub number: u64,
    /// The process that submitted it.
    pub process: ProcessId,
    /// The thread that did.
    pub tid: u32,
    /// What the program called it.
    pub name: NameId,
    /// When it was submitted.
    pub submit_ns: u64,
    /// What it declared.
    pub accesses: Vec<Access>,
    /// When it ran; `None` if that was not recorded.
    pub execution: Option<Execution>,
}

impl TaskNode {
    /// How long it ran, if that was measured.
    pub fn duration_ns(&self) -> Option<u64> {
        self.execution?.duration_ns
    }
}

impl TaskGraph {
    /// The work over the critical path: the best speed-up that any number of threads could give.
    pub fn available_parallelism(&self) -> Option<f64> {
        self.work_over(self.critical_path_ns?)
    }

    /// The work over the elapsed time: how many tasks ran at once, on average.
    pub fn achieved_parallelism(&self) -> Option<f64> {
        self.work_over(self.elapsed_ns?)
    }

    fn work_over(&self, ns: u64) -> Option<f64> {
        let work_ns = self.work_ns?;
        (ns > 0).then(|| work_ns as f64 / ns as f64)
    }

    /// How many tasks have no duration, and so count as taking no time.
    pub fn unmeasured(&self) -> usize {
        let tasks = self.tasks.iter();
        tasks.filter(|task| task.duration_ns().is_none()).count()
    }

    /// The positions of the tasks that have a run that never ended, or else that never ran.
    pub fn incomplete(&self, has_run: bool) -> impl Iterator<Item = u32> {
        let is_wanted =
            move |it: &TaskNode| it.duration_ns().is_none() && it.execution.is_some() == has_run;
        (self.tasks.iter().zip(0..)).filter_map(move |(task, at)| is_wanted(task).then_some(at))
    }

    /// The edges of the transitive reduction.
    pub fn reduced_edges(&self) -> impl Iterator<Item = &TaskEdge> {
        self.edges.iter().filter(|edge| !edge.redundant)
    }

    /// `group` has the positions of its programs, each of which has a task.
    fn build(
        programs: &mut [Program],
        group: &[usize],
        catalog: &Catalog,
        scan: &mut Scan<'_>,
    ) -> Self {
        let first = &programs[group[0]].tasks[0];
        let (process, series) = (first.process, first.series);
        let order = programs::order(programs, group);
        let (mut edges, widened) = all_edges(programs, group, &order);
        if widened > 0 {
            let detail = format!(
                "Interleaved strided ranges have more than {} runs in all, so the largest {widened} \
                 were taken with the bytes between their runs, and some edges may be false. \
                 Inspect fewer tasks with --since and --until.",
                edges::RUN_LIMIT
            );
            scan.add_gap(Gap::new("approximate", detail));
        }
        reduction::mark_redundant(order.len(), &mut edges);

        let (mut nodes, mut last_number) = (FxHashMap::default(), 0u64);
        for &at in group {
            let program = std::mem::take(&mut programs[at]);
            let mut executions = vec![None; program.tasks.len()];
            for run in &program.runs {
                if let Some(task) = program.position(run.number) {
                    executions[task] = Some(Execution::with(executions[task], run));
                }
            }
            let own =
                (program.tasks.into_iter().zip(executions)).map(|(task, execution)| TaskNode {
                    number: last_number.saturating_add(task.number),
                    process: task.process,
                    tid: task.tid,
                    name: task.name,
                    submit_ns: task.submit_ns,
                    accesses: task.accesses,
                    execution,
                });
            let own = Vec::from_iter(own);
            last_number = own[own.len() - 1].number;
            nodes.insert(at, own.into_iter());
        }
        // Each program's tasks keep their order.
        let tasks = Vec::from_iter(order.iter().filter_map(|(at, _)| nodes.get_mut(at)?.next()));
        let durations = tasks.iter().filter_map(TaskNode::duration_ns);
        let work_ns = durations.reduce(u64::saturating_add);
        let executions = || tasks.iter().filter_map(|task| task.execution);
        let start_ns = executions().map(|ran| ran.start_ns).min().unwrap_or(0);
        let end_ns = executions().map(|ran| ran.end_ns).max().unwrap_or(0);
        let (critical_path, critical_path_ns) = timing::critical_path(&tasks, &edges);
        Self {
            process,
            series,
            violations: timing::violations(&tasks, &edges, catalog),
            critical_path,
            critical_path_ns: work_ns.map(|_| critical_path_ns),
            work_ns,
            elapsed_ns: work_ns.map(|_| end_ns - start_ns),
            tasks,
            edges,
        }
    }
}

/// The edges within each program and between them, by positions in `order`, and how many regions
/// were widened. Addresses mean something only within a program.
fn all_edges(programs: &[Program], group: &[usize], order: &[Place]) -> (Vec<TaskEdge>, usize) {
    let mut positions = FxHashMap::<usize, Vec<u32>>::default();
    for (&(at, _), position) in order.iter().zip(0..) {
        positions.entry(at).or_default().push(position);
    }
    let (mut all, mut widened) = (Vec::new(), 0);
    for at in group {
        let (derived, own) = (edges::derive(&programs[*at].tasks), &positions[at]);
        widened += derived.widened;
        all.extend(derived.edges.into_iter().map(|edge| TaskEdge {
            from: own[edge.from as usize],
            to: own[edge.to as usize],
            ..edge
        }));
        for (&task, awaited) in &programs[*at].awaited {
            all.extend(awaited.iter().map(|(other, earlier)| TaskEdge {
                from: positions[other][*earlier],
                to: own[task],
                dependence: Dependence {
                    explicit: true,
                    ..Dependence::default()
                },
                redundant: false,
            }));
        }
    }
    // Only made-up handles can form a circle.
    all.retain(|edge| edge.from < edge.to);
    all.sort_by_key(|edge| (edge.to, edge.from));
    all.dedup();
    (all, widened)
}

impl TaskGraphs {
    /// The graphs in which one of the filter's processes submitted or ran a task, with the tasks
    /// that were submitted within its times.
    pub fn of(source: &dyn Source, filter: &Filter) -> Self {
        let (mut scan, catalog) = (Scan::new(source, filter), source.catalog());
        let mut programs = programs::read(&mut scan, filter);
        let selection = Selection::new(filter, catalog);
        let is_kept = |program: &Program| {
            let runners = program.runs.iter().map(|run| run.process);
            (runners.chain([program.tasks[0].process])).any(|id| selection.keeps_process(id))
        };
        let mut groups = programs::groups(&programs);
        groups.retain(|group| group.iter().any(|at| is_kept(&programs[*at])));
        let build = |group: Vec<_>| TaskGraph::build(&mut programs, &group, catalog, &mut scan);
        Self {
            graphs: groups.into_iter().map(build).collect(),
            completeness: scan.finish(),
        }
    }
}
