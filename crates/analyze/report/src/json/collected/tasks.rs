//! `inspect tasks --json`. Tasks are named by their numbers throughout.

use std::io::{self, Write};

use serde::Serialize;
use wakeline_instrumentation::{OrderViolation, TaskEdge, TaskGraph, TaskGraphs, TaskNode};
use wakeline_model::Catalog;

use super::{completeness, process};
use crate::json::{SCHEMA, write_document};
use crate::object;

fn graph(catalog: &Catalog, graph: &TaskGraph, reduced: bool) -> impl Serialize {
    let access = |access: &wakeline_model::Access| {
        object!(Access {
            reads: access.reads,
            writes: access.writes,
            address: access.address,
            length: access.length,
            stride: access.stride,
            count: access.count,
        })
    };
    let number = |position: u32| graph.tasks[position as usize].number;
    let task = |task: &TaskNode| {
        object!(Task {
            number: task.number,
            name: &catalog.names[task.name.index()],
            submit_ns: task.submit_ns,
            runs: task.execution.map_or(0, |ran| ran.runs),
            unfinished: task.execution.is_some_and(|ran| ran.duration_ns.is_none()),
            submitted_by: process(catalog, Some(task.process)),
            #[serde(flatten)]
            process: process(catalog, task.execution.map(|ran| ran.process)),
            tid: task.execution.map(|ran| ran.tid),
            start_ns: task.execution.map(|ran| ran.start_ns),
            duration_ns: task.duration_ns(),
            accesses: Vec::from_iter(task.accesses.iter().map(access)),
        })
    };
    let edge = |edge: &TaskEdge| {
        object!(Edge {
            from: number(edge.from),
            to: number(edge.to),
            kinds: edge.dependence.names(),
            redundant: edge.redundant,
        })
    };
    let overlap = |it: &OrderViolation| {
        object!(Overlap {
            from: number(it.from),
            to: number(it.to),
            overlap_ns: it.overlap_ns,
        })
    };
    let edges = graph.edges.iter().filter(|it| !(reduced && it.redundant));
    object!(Graph {
        #[serde(flatten)]
        process: process(catalog, Some(graph.process)),
        work_ns: graph.work_ns,
        elapsed_ns: graph.elapsed_ns,
        critical_path_ns: graph.critical_path_ns,
        available_parallelism: graph.available_parallelism(),
        achieved_parallelism: graph.achieved_parallelism(),
        unmeasured: graph.unmeasured(),
        critical_path: Vec::from_iter(graph.critical_path.iter().copied().map(number)),
        overlaps: Vec::from_iter(graph.violations.iter().map(overlap)),
        tasks: Vec::from_iter(graph.tasks.iter().map(task)),
        edges: Vec::from_iter(edges.map(edge)),
    })
}

/// Writes task graphs as one JSON object. With `reduced`, redundant edges are left out.
pub fn write_tasks_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    tasks: &TaskGraphs,
    reduced: bool,
) -> io::Result<()> {
    let graphs = tasks.graphs.iter();
    let document = object!(Document {
        schema: SCHEMA,
        reduced,
        graphs: Vec::from_iter(graphs.map(|it| graph(catalog, it, reduced))),
        #[serde(flatten)]
        completeness: completeness(&tasks.completeness),
    });
    write_document(out, &document)
}
