//! The graph of dependences among tasks. Unlike a summary's, its memory follows their number.

mod cells;
mod edges;
mod reduction;
mod timing;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wakeline_model::{Access, Gap, NameId, ProcessId, Record, RecordKind, Source, Task, TaskRun};
use wakeline_summary::Filter;

pub use edges::{Dependence, TaskEdge};
pub use timing::{Execution, OrderViolation};

use crate::Completeness;
use crate::collected::{Scan, in_window};

/// The task graphs of an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGraphs {
    /// One for each program that submitted tasks, in order of process. No edge joins two.
    pub graphs: Vec<TaskGraph>,
    /// What is missing.
    pub completeness: Completeness,
}

/// The tasks of one address space.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGraph {
    /// The process.
    pub process: ProcessId,
    /// See [`Task::series`].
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
    /// See [`Task::number`].
    pub number: u64,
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

    /// The edges of the transitive reduction.
    pub fn reduced_edges(&self) -> impl Iterator<Item = &TaskEdge> {
        self.edges.iter().filter(|edge| !edge.redundant)
    }

    /// The program has a task.
    fn build(Program { tasks, runs, .. }: Program, scan: &mut Scan<'_>) -> Self {
        let (process, series) = (tasks[0].process, tasks[0].series);
        let edges::Derived { mut edges, widened } = edges::derive(&tasks);
        if widened > 0 {
            let detail = format!(
                "Interleaved strided ranges have more than {} runs in all, so the largest {widened} \
                 were taken with the bytes between their runs, and some edges may be false. \
                 Inspect fewer tasks with --since and --until.",
                edges::RUN_LIMIT
            );
            scan.add_gap(Gap::new("approximate", detail));
        }
        reduction::mark_redundant(tasks.len(), &mut edges);

        let node = |task: Task| TaskNode {
            number: task.number,
            name: task.name,
            submit_ns: task.submit_ns,
            accesses: task.accesses,
            execution: None,
        };
        let mut tasks: Vec<_> = tasks.into_iter().map(node).collect();
        for run in &runs {
            if let Ok(position) = tasks.binary_search_by_key(&run.number, |task| task.number) {
                let execution = &mut tasks[position].execution;
                *execution = Some(Execution::with(*execution, run));
            }
        }
        let durations = tasks.iter().filter_map(TaskNode::duration_ns);
        let work_ns = durations.reduce(u64::saturating_add);
        let executions = || tasks.iter().filter_map(|task| task.execution);
        let start_ns = executions().map(|ran| ran.start_ns).min().unwrap_or(0);
        let end_ns = executions().map(|ran| ran.end_ns).max().unwrap_or(0);
        let (critical_path, critical_path_ns) = timing::critical_path(&tasks, &edges);
        Self {
            process,
            series,
            violations: timing::violations(&tasks, &edges),
            critical_path,
            critical_path_ns: work_ns.map(|_| critical_path_ns),
            work_ns,
            elapsed_ns: work_ns.map(|_| end_ns - start_ns),
            tasks,
            edges,
        }
    }
}

impl TaskGraphs {
    /// The graphs of the tasks that were submitted within the filter's times.
    pub fn of(source: &dyn Source, filter: &Filter) -> Self {
        let mut programs = BTreeMap::<_, Program>::new();
        let mut scan = Scan::new(source, filter);
        scan.read(RecordKind::Task, "task", |_, record| match record {
            Record::Task(it) if in_window(filter, it.submit_ns) => {
                programs
                    .entry((it.process, it.series))
                    .or_default()
                    .tasks
                    .push(it);
            }
            Record::TaskRun(it) => programs
                .entry((it.process, it.series))
                .or_default()
                .runs
                .push(it),
            Record::TaskStart(it) => {
                programs
                    .entry((it.process, it.series))
                    .or_default()
                    .starts
                    .push(it);
            }
            _ => {}
        });
        let graphs = (programs.into_values())
            .filter(|program| !program.tasks.is_empty())
            .map(|program| TaskGraph::build(program.tidied(), &mut scan))
            .collect();
        Self {
            graphs,
            completeness: scan.finish(),
        }
    }
}

/// The records of one series.
#[derive(Default)]
struct Program {
    tasks: Vec<Task>,
    runs: Vec<TaskRun>,
    starts: Vec<TaskRun>,
}

impl Program {
    /// Leaves one record for each task, in order of number, and one for each run.
    fn tidied(mut self) -> Self {
        self.tasks.sort_by_key(|task| task.number);
        self.tasks.dedup_by(|more, task| {
            let is_same = more.number == task.number;
            if is_same {
                task.accesses.append(&mut more.accesses);
                task.after.append(&mut more.after);
            }
            is_same
        });
        let mut ended = FxHashMap::<_, u64>::default();
        for run in &self.runs {
            *ended.entry((run.number, run.tid)).or_default() += 1;
        }
        self.starts.sort_by_key(|start| start.start_ns);
        for start in std::mem::take(&mut self.starts) {
            match ended.get_mut(&(start.number, start.tid)) {
                Some(count @ 1..) => *count -= 1,
                _ => self.runs.push(start),
            }
        }
        self
    }
}
