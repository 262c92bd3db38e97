//! `inspect tasks`.

use std::io::{self, Write};

use wakeline_instrumentation::{TaskEdge, TaskGraph, TaskGraphs};
use wakeline_model::Catalog;

use crate::text::page::{ALERT, PLAIN, Page, STRONG, TextStyle};
use crate::{escape, units};

/// Writes each graph's size, parallelism, critical path and edges, and where its order was broken.
/// With `reduced`, the edges are those of the transitive reduction.
pub fn write_tasks(
    out: &mut dyn Write,
    catalog: &Catalog,
    tasks: &TaskGraphs,
    reduced: bool,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    if tasks.graphs.is_empty() {
        let remedy = "A program declares them with tasks::Builder.";
        super::nothing(page, &tasks.completeness, "tasks", remedy)?;
    }
    for (position, graph) in tasks.graphs.iter().take(style.top).enumerate() {
        if position > 0 {
            page.line("", PLAIN, "")?;
        }
        let view = View { catalog, graph };
        view.overview(page)?;
        view.incomplete(page, "Unfinished tasks", true)?;
        if graph.work_ns.is_some() {
            view.incomplete(page, "Tasks that never ran", false)?;
        }
        view.violations(page)?;
        view.critical_path(page)?;
        view.edges(page, reduced)?;
    }
    page.left_out(style.top, tasks.graphs.len(), "graph")?;
    super::completeness(page, &tasks.completeness)
}

struct View<'a> {
    catalog: &'a Catalog,
    graph: &'a TaskGraph,
}

impl View<'_> {
    /// `gemm #12`.
    fn task(&self, position: u32) -> String {
        let task = &self.graph.tasks[position as usize];
        let name = &self.catalog.names[task.name.index()];
        format!("{} #{}", escape::name(name.as_bytes()), task.number)
    }

    fn overview(&self, page: &mut Page<'_>) -> io::Result<()> {
        let graph = self.graph;
        let title = format!("Tasks of {}", super::process(self.catalog, graph.process));
        page.line("", STRONG, &title)?;
        let size = format!(
            "{} and {}, {} after transitive reduction",
            units::counted(graph.tasks.len() as u64, "task"),
            units::counted(graph.edges.len() as u64, "edge"),
            units::count(graph.reduced_edges().count() as u64),
        );
        page.field("Graph", &size)?;
        if graph.work_ns.is_none() {
            return page.field("Time", "not measured: no task was run to its end");
        }
        let [work, path, elapsed] =
            [graph.work_ns, graph.critical_path_ns, graph.elapsed_ns].map(units::measured);
        let time = format!("{work} of work, {path} on the critical path, {elapsed} elapsed");
        page.field("Time", &time)?;
        let [available, achieved] = [graph.available_parallelism(), graph.achieved_parallelism()]
            .map(|ratio| ratio.map_or_else(|| "-".to_owned(), units::ratio));
        page.field(
            "Parallel",
            &format!("{available} available, {achieved} achieved"),
        )?;
        match graph.unmeasured() as u64 {
            0 => Ok(()),
            count => {
                let tasks = units::counted(count, "task");
                page.field(
                    "",
                    &format!("leaving out {tasks} that never ran or never ended"),
                )
            }
        }
    }

    /// The task, with the process that ran it if that is not the graph's.
    fn placed_task(&self, position: u32) -> String {
        let ran = self.graph.tasks[position as usize].execution;
        match ran.filter(|ran| ran.process != self.graph.process) {
            Some(ran) => format!(
                "{} in {}",
                self.task(position),
                super::process(self.catalog, ran.process)
            ),
            None => self.task(position),
        }
    }

    fn incomplete(&self, page: &mut Page<'_>, title: &str, has_run: bool) -> io::Result<()> {
        let count = self.graph.incomplete(has_run).count();
        if count == 0 {
            return Ok(());
        }
        page.heading(STRONG, title)?;
        for position in self.graph.incomplete(has_run).take(page.style.top) {
            page.line("  ", PLAIN, &page.excerpt(&self.placed_task(position), 2))?;
        }
        page.left_out(page.style.top, count, "task")
    }

    fn violations(&self, page: &mut Page<'_>) -> io::Result<()> {
        let violations = &self.graph.violations;
        if violations.is_empty() {
            return Ok(());
        }
        page.heading(ALERT, "Dependent tasks that did not wait")?;
        for it in violations.iter().take(page.style.top) {
            let (first, second) = (self.task(it.from), self.task(it.to));
            let text = match it.overlap_ns {
                0 => format!("{second} ran before {first} had ended"),
                ns => format!("{second} overlapped {first} for {}", units::duration(ns)),
            };
            page.line("  ", PLAIN, &text)?;
        }
        page.left_out(page.style.top, violations.len(), "pair")
    }

    fn critical_path(&self, page: &mut Page<'_>) -> io::Result<()> {
        let path = &self.graph.critical_path;
        let title = match self.graph.work_ns {
            Some(_) => "Critical path",
            None => "Longest chain",
        };
        page.heading(STRONG, title)?;
        let cells = path.iter().take(page.style.top).map(|&position| {
            let task = &self.graph.tasks[position as usize];
            [task.execution.map(|ran| ran.start_ns), task.duration_ns()].map(units::measured)
        });
        for (lead, &position) in page
            .columns(["Start", "Time"], "Task", cells)?
            .iter()
            .zip(path)
        {
            page.line(
                lead,
                PLAIN,
                &page.excerpt(&self.placed_task(position), lead.len()),
            )?;
        }
        page.left_out(page.style.top, path.len(), "task")
    }

    fn edges(&self, page: &mut Page<'_>, reduced: bool) -> io::Result<()> {
        let is_wanted = |edge: &&TaskEdge| !(reduced && edge.redundant);
        let edges = || self.graph.edges.iter().filter(is_wanted);
        if edges().next().is_none() {
            return Ok(());
        }
        page.heading(STRONG, if reduced { "Edges, reduced" } else { "Edges" })?;
        let cells = edges()
            .take(page.style.top)
            .map(|edge| [edge.dependence.names().join("+")]);
        for (lead, edge) in page.columns(["Kind"], "Tasks", cells)?.iter().zip(edges()) {
            let text = format!("{} → {}", self.task(edge.from), self.task(edge.to));
            page.line(lead, PLAIN, &page.excerpt(&text, lead.len()))?;
        }
        page.left_out(page.style.top, edges().count(), "edge")
    }
}
