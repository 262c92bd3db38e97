//! Sorting the records of tasks by the programs that submitted them, and joining the programs
//! whose tasks wait for each other.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wakeline_model::{Gap, ProcessId, Record, RecordKind, Task, TaskRun};
use wakeline_summary::Filter;

use crate::collected::{Scan, in_window};

/// The processes that submitted tasks, by series.
#[derive(Default)]
pub(crate) struct Submitters(FxHashMap<u64, Vec<ProcessId>>);

impl Submitters {
    pub fn add(&mut self, task: &Task) {
        let processes = self.0.entry(task.series).or_default();
        if let Err(at) = processes.binary_search(&task.process) {
            processes.insert(at, task.process);
        }
    }

    /// Whom `process` means by `series`. In a log of release 0.1, processes can share one.
    pub fn find(&self, process: ProcessId, series: u64) -> Option<ProcessId> {
        match &self.0.get(&series)?[..] {
            [only] => Some(*only),
            several => several.binary_search(&process).is_ok().then_some(process),
        }
    }
}

/// A program's position, and that of one of its tasks.
pub(super) type Place = (usize, usize);

/// The tasks of one series.
#[derive(Default)]
pub(super) struct Program {
    /// One record for each, in order of number.
    pub tasks: Vec<Task>,
    /// One record for each run, in any process.
    pub runs: Vec<TaskRun>,
    /// By task: the tasks of other programs that it waits for.
    pub awaited: BTreeMap<usize, Vec<Place>>,
    starts: Vec<TaskRun>,
}

impl Program {
    pub fn position(&self, number: u64) -> Option<usize> {
        (self.tasks.binary_search_by_key(&number, |task| task.number)).ok()
    }

    fn tidy(&mut self) {
        self.tasks.sort_by_key(|task| task.number);
        self.tasks.dedup_by(|more, task| {
            let is_same = more.number == task.number;
            if is_same {
                task.accesses.append(&mut more.accesses);
                task.after.append(&mut more.after);
                task.after_others.append(&mut more.after_others);
            }
            is_same
        });
        // A run ends on the thread that began it, unless it moved with its flow.
        self.starts.sort_by_key(|start| start.start_ns);
        let mut unmatched = self.runs.clone();
        for is_on_one_thread in [true, false] {
            let key = |it: &TaskRun| (it.number, it.process, is_on_one_thread.then_some(it.tid));
            let mut ended = FxHashMap::<_, Vec<_>>::default();
            (unmatched.into_iter()).for_each(|run| ended.entry(key(&run)).or_default().push(run));
            (self.starts).retain(|start| ended.get_mut(&key(start)).and_then(Vec::pop).is_none());
            unmatched = ended.into_values().flatten().collect();
        }
        self.runs.append(&mut self.starts);
    }
}

/// The programs that submitted tasks within the filter's times, in order of process.
pub(super) fn read(scan: &mut Scan<'_>, filter: &Filter) -> Vec<Program> {
    let (mut programs, mut submitters) = (BTreeMap::<_, Program>::new(), Submitters::default());
    let mut runs = Vec::new();
    scan.read(RecordKind::Task, "task", |_, record| match record {
        Record::Task(task) => {
            submitters.add(&task);
            if in_window(filter, task.submit_ns) {
                let program = programs.entry((task.process, task.series)).or_default();
                program.tasks.push(task);
            }
        }
        Record::TaskRun(run) | Record::TaskStart(run) => runs.push(run),
        _ => {}
    });
    let positions = FxHashMap::from_iter(programs.keys().copied().zip(0usize..));
    let find = |process, series| positions.get(&(submitters.find(process, series)?, series));
    let (mut programs, mut strays) = (Vec::from_iter(programs.into_values()), 0);
    for run in runs {
        let is_start = run.duration_ns.is_none();
        match find(run.process, run.series) {
            Some(&at) if is_start => programs[at].starts.push(run),
            Some(&at) => programs[at].runs.push(run),
            None => {
                strays += u64::from(is_start && submitters.find(run.process, run.series).is_none())
            }
        }
    }
    if strays > 0 {
        let detail = format!(
            "Runs of tasks whose submission is not in this input: {strays}. Check that it has \
             every rank, and that no handle was kept from another run."
        );
        scan.add_gap(Gap::new("unknown_task", detail));
    }
    programs.iter_mut().for_each(Program::tidy);
    for at in 0..programs.len() {
        let awaited = programs[at].tasks.iter().map(|task| {
            let place = |&(series, number): &(u64, u64)| {
                let other = *find(task.process, series).filter(|other| **other != at)?;
                Some((other, programs[other].position(number)?))
            };
            Vec::from_iter(task.after_others.iter().filter_map(place))
        });
        let awaited = awaited.enumerate().filter(|(_, places)| !places.is_empty());
        programs[at].awaited = awaited.collect();
    }
    programs
}

/// The groups of programs that wait for each other, each in order of first submission.
pub(super) fn groups(programs: &[Program]) -> Vec<Vec<usize>> {
    let mut neighbours = vec![Vec::new(); programs.len()];
    for (at, program) in programs.iter().enumerate() {
        for &(other, _) in program.awaited.values().flatten() {
            neighbours[at].push(other);
            neighbours[other].push(at);
        }
    }
    let (mut is_grouped, mut groups) = (vec![false; programs.len()], Vec::new());
    for first in 0..programs.len() {
        let (mut group, mut coming) = (Vec::new(), vec![first]);
        while let Some(at) = coming.pop() {
            if !std::mem::replace(&mut is_grouped[at], true) {
                group.push(at);
                coming.append(&mut neighbours[at]);
            }
        }
        group.sort_by_key(|at| (programs[*at].tasks[0].submit_ns, *at));
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

/// A group's tasks in order of submission. Where the clocks of two hosts disagree with what a task
/// waits for, that comes first.
pub(super) fn order(programs: &[Program], group: &[usize]) -> Vec<Place> {
    let places = |&at: &usize| (0..programs[at].tasks.len()).map(move |task| (at, task));
    let mut by_time = Vec::from_iter(group.iter().flat_map(places));
    by_time.sort_by_key(|&(at, task)| programs[at].tasks[task].submit_ns);
    // By program: how many of its tasks are in the order, and whether it waits on the stack.
    let mut progress = FxHashMap::from_iter(group.iter().map(|at| (*at, (0, false))));
    let (mut order, mut stack) = (Vec::new(), Vec::new());
    for place in by_time {
        stack.push(place);
        while let Some(&(at, last)) = stack.last() {
            let next = progress[&at].0;
            if next > last {
                progress.insert(at, (next, false));
                stack.pop();
                continue;
            }
            let is_due = |&&(other, task): &&Place| matches!(progress[&other], (done, false) if done <= task);
            let mut awaited = programs[at].awaited.get(&next).into_iter().flatten();
            let due = awaited.find(is_due).copied();
            progress.insert(at, (next + usize::from(due.is_none()), true));
            match due {
                Some(earlier) => stack.push(earlier),
                None => order.push((at, next)),
            }
        }
    }
    order
}
