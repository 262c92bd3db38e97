//! The largest task graph, cut to what can be drawn.

use std::collections::HashSet;

use serde::Serialize;
use wakeline_instrumentation::Instrumented;

use super::texts::{Text, Texts};
use crate::units;

const MAX_TASKS: usize = 400;
const MAX_EDGES: usize = 4000;

#[derive(Serialize)]
pub(super) struct TaskGraph {
    note: String,
    /// Each with its name, its time, its column, and whether it is on the critical path.
    tasks: Vec<(Text, Option<u64>, usize, bool)>,
    edges: Vec<(u32, u32, bool)>,
}

pub(super) fn largest(inputs: &[Instrumented], texts: &mut Texts) -> Option<TaskGraph> {
    let graphs = || {
        inputs
            .iter()
            .flat_map(|input| input.tasks.graphs.iter().map(move |graph| (input, graph)))
    };
    let (input, graph) = graphs().max_by_key(|(_, graph)| graph.tasks.len())?;
    let shown = &graph.tasks[..graph.tasks.len().min(MAX_TASKS)];
    let inside = || {
        graph
            .reduced_edges()
            .filter(|edge| (edge.to as usize) < shown.len())
    };
    let critical_steps: HashSet<_> = graph
        .critical_path
        .windows(2)
        .map(|step| (step[0], step[1]))
        .collect();

    let mut columns = vec![0; shown.len()];
    for edge in inside() {
        columns[edge.to as usize] = columns[edge.to as usize].max(columns[edge.from as usize] + 1);
    }
    let tasks = (shown.iter().zip(columns).zip(0..)).map(|((task, column), position)| {
        let name = texts.prose(&input.names[task.name.index()]);
        (
            name,
            task.duration_ns(),
            column,
            graph.critical_path.binary_search(&position).is_ok(),
        )
    });

    let mut note = format!(
        "{}, without the edges that others imply.",
        units::counted(graph.tasks.len() as u64, "task")
    );
    if let Some((ns, parallelism)) = graph.critical_path_ns.zip(graph.available_parallelism()) {
        let (time, speed_up) = (units::duration(ns), units::ratio(parallelism));
        note += &format!(
            " The critical path, in orange, takes {time}, so no number of threads gives more than {speed_up}."
        );
    }
    if !graph.violations.is_empty() {
        note += &format!(
            " Warning: {} of dependent tasks overlapped in time.",
            units::counted(graph.violations.len() as u64, "pair")
        );
    }
    if shown.len() < graph.tasks.len() || inside().count() > MAX_EDGES {
        note += &format!(" At most the first {MAX_TASKS} tasks and {MAX_EDGES} edges are drawn.");
    }
    if let others @ 1.. = graphs().count() - 1 {
        note += &format!(
            " `wakeline inspect tasks` also shows {}.",
            units::counted(others as u64, "smaller graph")
        );
    }
    let edges = inside().take(MAX_EDGES).map(|edge| {
        (
            edge.from,
            edge.to,
            critical_steps.contains(&(edge.from, edge.to)),
        )
    });
    Some(TaskGraph {
        note,
        tasks: tasks.collect(),
        edges: edges.collect(),
    })
}
