//! `wakeline inspect tasks`.

use wakeline_instrumentation::TaskGraphs;
use wakeline_report::{write_tasks, write_tasks_dot, write_tasks_json};

use super::Common;
use crate::messages::{self, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline inspect tasks job.wake
  wakeline inspect tasks job.wake --dot --reduce | dot -Tsvg > tasks.svg
  wakeline inspect tasks job.wake --json | jq '.graphs[].available_parallelism'";

/// The dependences among tasks, their critical path and their parallelism
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the graph for Graphviz
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    /// Leave out the edges that a longer path implies (the transitive reduction)
    #[arg(long)]
    reduce: bool,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> Outcome {
    let inspection = args.common.open()?;
    let source = inspection.input.source();
    let (catalog, tasks) = (source.catalog(), TaskGraphs::of(source, &inspection.filter));
    let written = output::print(|out| match (args.dot, inspection.json) {
        (true, _) => write_tasks_dot(out, catalog, &tasks, args.reduce),
        (_, true) => write_tasks_json(out, catalog, &tasks, args.reduce),
        _ => write_tasks(out, catalog, &tasks, args.reduce, inspection.style),
    });
    if args.dot && tasks.graphs.is_empty() {
        messages::warn("there are no tasks to show; leave out --dot to see why");
    }
    let violations: usize = tasks.graphs.iter().map(|it| it.violations.len()).sum();
    if violations > 0 {
        messages::warn(format_args!(
            "dependent tasks overlapped in time or ran out of order (pairs: {violations}); \
             the program has a race, or its tasks declare more than they touch"
        ));
    }
    inspection.finish(written, &tasks.completeness, !args.dot)
}
