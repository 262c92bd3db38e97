//! `inspect tasks --json`. Tasks are named by their numbers throughout.

use std::io::{self, Write};

use serde::Serialize;
use wakeline_instrumentation::{OrderViolation, TaskEdge, TaskGraph, TaskGraphs, TaskNode};
use wakeline_model::{self as model, Catalog};

use super::{Completeness, Process};
use crate::json::parts::list;
use crate::json::{SCHEMA, write_document};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    reduced: bool,
    graphs: Vec<Graph<'a>>,
    #[serde(flatten)]
    completeness: Completeness<'a>,
}

#[derive(Serialize)]
struct Graph<'a> {
    #[serde(flatten)]
    process: Process,
    work_ns: Option<u64>,
    elapsed_ns: Option<u64>,
    critical_path_ns: Option<u64>,
    available_parallelism: Option<f64>,
    achieved_parallelism: Option<f64>,
    unmeasured: usize,
    critical_path: Vec<u64>,
    overlaps: Vec<Overlap>,
    tasks: Vec<Task<'a>>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Task<'a> {
    number: u64,
    name: &'a str,
    submit_ns: u64,
    runs: u64,
    tid: Option<u32>,
    start_ns: Option<u64>,
    duration_ns: Option<u64>,
    accesses: Vec<Access>,
}

#[derive(Serialize)]
struct Access {
    reads: bool,
    writes: bool,
    address: u64,
    length: u64,
    stride: u64,
    count: u64,
}

impl From<&model::Access> for Access {
    fn from(access: &model::Access) -> Self {
        Self {
            reads: access.reads,
            writes: access.writes,
            address: access.address,
            length: access.length,
            stride: access.stride,
            count: access.count,
        }
    }
}

#[derive(Serialize)]
struct Edge {
    from: u64,
    to: u64,
    kinds: Vec<&'static str>,
    redundant: bool,
}

#[derive(Serialize)]
struct Overlap {
    from: u64,
    to: u64,
    overlap_ns: u64,
}

impl<'a> Graph<'a> {
    fn new(catalog: &'a Catalog, graph: &TaskGraph, reduced: bool) -> Self {
        let number = |position: u32| graph.tasks[position as usize].number;
        let task = |task: &TaskNode| Task {
            number: task.number,
            name: &catalog.names[task.name.index()],
            submit_ns: task.submit_ns,
            runs: task.execution.map_or(0, |ran| ran.runs),
            tid: task.execution.map(|ran| ran.tid),
            start_ns: task.execution.map(|ran| ran.start_ns),
            duration_ns: task.duration_ns(),
            accesses: list(&task.accesses),
        };
        let edge = |edge: &TaskEdge| Edge {
            from: number(edge.from),
            to: number(edge.to),
            kinds: edge.dependence.names(),
            redundant: edge.redundant,
        };
        let overlap = |it: &OrderViolation| Overlap {
            from: number(it.from),
            to: number(it.to),
            overlap_ns: it.overlap_ns,
        };
        let edges = graph.edges.iter().filter(|it| !(reduced && it.redundant));
        Self {
            process: Process::new(catalog, graph.process),
            work_ns: graph.work_ns,
            elapsed_ns: graph.elapsed_ns,
            critical_path_ns: graph.critical_path_ns,
            available_parallelism: graph.available_parallelism(),
            achieved_parallelism: graph.achieved_parallelism(),
            unmeasured: graph.unmeasured(),
            critical_path: graph.critical_path.iter().copied().map(number).collect(),
            overlaps: graph.violations.iter().map(overlap).collect(),
            tasks: graph.tasks.iter().map(task).collect(),
            edges: edges.map(edge).collect(),
        }
    }
}

/// Writes task graphs as one JSON object. With `reduced`, redundant edges are left out.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_tasks_json(
    out: &mut dyn Write,
    catalog: &Catalog,
    tasks: &TaskGraphs,
    reduced: bool,
) -> io::Result<()> {
    let graphs = tasks.graphs.iter();
    let document = Document {
        schema: SCHEMA,
        reduced,
        graphs: graphs.map(|it| Graph::new(catalog, it, reduced)).collect(),
        completeness: (&tasks.completeness).into(),
    };
    write_document(out, &document)
}
