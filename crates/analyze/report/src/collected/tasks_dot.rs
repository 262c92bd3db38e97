//! `inspect tasks --dot`.

use std::collections::HashSet;
use std::io::{self, Write};

use wakeline_instrumentation::{TaskGraph, TaskGraphs};
use wakeline_model::Catalog;

use crate::text::collected::process;
use crate::{escape, units};

/// Writes task graphs for Graphviz, one cluster each. The critical path is bold, redundant edges
/// are dashed or, with `reduced`, left out, and a task that did not wait is red.
pub fn write_tasks_dot(
    out: &mut dyn Write,
    catalog: &Catalog,
    tasks: &TaskGraphs,
    reduced: bool,
) -> io::Result<()> {
    writeln!(out, "digraph tasks {{\n  node [shape=box];")?;
    for (id, graph) in tasks.graphs.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{id} {{")?;
        writeln!(out, "    label=\"{}\";", process(catalog, graph.process))?;
        write_graph(out, catalog, graph, id, reduced)?;
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

fn write_graph(
    out: &mut dyn Write,
    catalog: &Catalog,
    graph: &TaskGraph,
    id: usize,
    reduced: bool,
) -> io::Result<()> {
    const BOLD: &str = ", penwidth=3";
    let when = |holds: bool, attribute| if holds { attribute } else { "" };
    let node = |position: u32| format!("g{id}_t{}", graph.tasks[position as usize].number);
    let step = |position| graph.critical_path.binary_search(&position).ok();
    let early: HashSet<_> = graph.violations.iter().map(|it| it.to).collect();
    for (task, position) in graph.tasks.iter().zip(0..) {
        writeln!(
            out,
            "    {} [label=\"{} #{}\\n{}\"{}{}];",
            node(position),
            label(&catalog.names[task.name.index()]),
            task.number,
            units::measured(task.duration_ns()),
            when(step(position).is_some(), BOLD),
            when(early.contains(&position), ", color=red"),
        )?;
    }
    for edge in graph.edges.iter().filter(|it| !(reduced && it.redundant)) {
        let steps = step(edge.from).zip(step(edge.to));
        writeln!(
            out,
            "    {} -> {} [label=\"{}\"{}{}];",
            node(edge.from),
            node(edge.to),
            edge.dependence.names().join("+"),
            when(steps.is_some_and(|(from, to)| from + 1 == to), BOLD),
            when(edge.redundant, ", style=dashed"),
        )?;
    }
    Ok(())
}

/// Within quotes Graphviz still acts on backslashes and on HTML entities.
fn label(name: &str) -> String {
    let line = escape::prose(name).replace('\\', r"\\");
    line.replace('"', "\\\"").replace('&', "&amp;")
}
