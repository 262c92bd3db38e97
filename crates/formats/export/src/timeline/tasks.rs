//! Tasks on a timeline, with the flows between them.

use std::cmp::Reverse;
use std::io;

use wakeline_instrumentation::TaskGraph;
use wakeline_summary::Selection;

use super::sink::{Sink, Slice};
use super::slices::Slices;
use super::tracks::{Group, Tracks};

/// Places the tasks that ran, and gives how many those were. There is a flow for each edge that no
/// other edges imply, and one from each submission to a run on another thread.
pub(super) fn place(
    graphs: &[TaskGraph],
    selection: &Selection<'_>,
    mut last_flow: u64,
    tracks: &mut Tracks<'_, impl Sink>,
    slices: &Slices<'_>,
) -> io::Result<u64> {
    let (mut placed, mut count) = (Vec::new(), 0);
    for graph in graphs {
        let execution = |at: usize| {
            (graph.tasks[at].execution).filter(|ran| selection.keeps_process(ran.process))
        };
        let mut flows = vec![(Vec::new(), Vec::new()); graph.tasks.len()];
        for edge in graph.reduced_edges() {
            let (from, to) = (edge.from as usize, edge.to as usize);
            if execution(from).and(execution(to)).is_some() {
                last_flow += 1;
                flows[from].0.push(last_flow);
                flows[to].1.push(last_flow);
            }
        }
        for (at, (task, (flows_out, mut flows_in))) in graph.tasks.iter().zip(flows).enumerate() {
            let Some(ran) = execution(at) else { continue };
            let is_handed_over = (task.process, task.tid) != (ran.process, ran.tid);
            if is_handed_over && selection.keeps_process(task.process) {
                last_flow += 1;
                flows_in.push(last_flow);
                let submission = Slice {
                    name: "submit",
                    category: "submission",
                    start_ns: task.submit_ns,
                    end_ns: Some(task.submit_ns),
                    ..slices.task(task, &ran, vec![last_flow], Vec::new())
                };
                placed.push((task.process, task.tid, submission));
            }
            let run = slices.task(task, &ran, flows_out, flows_in);
            placed.push((ran.process, ran.tid, run));
            count += 1;
        }
    }
    placed.sort_by_key(|(.., slice)| (slice.start_ns, Reverse(slice.end_ns.unwrap_or(u64::MAX))));
    for (process, tid, slice) in &placed {
        tracks.place(*process, *tid, Group::Tasks, slice)?;
    }
    Ok(count)
}
