//! Puts processes in tree order.

use wakeline_model::{Process, ProcessId};

use crate::{ProcessRow, Totals};

/// The processes that `is_listed` accepts, each followed by its descendants, eldest first.
pub(crate) fn rows(
    input: usize,
    processes: &[Process],
    totals: &[Totals],
    is_listed: impl Fn(ProcessId) -> bool,
) -> Vec<ProcessRow> {
    let mut youngest_first: Vec<usize> = (0..processes.len()).collect();
    youngest_first.sort_by_key(|&index| std::cmp::Reverse((processes[index].start_ns, index)));
    let mut children = vec![Vec::new(); processes.len()];
    // A chain of forks can be deeper than the call stack, so the walk keeps its own.
    let mut pending = Vec::<(usize, Option<usize>)>::new();
    for index in youngest_first {
        match processes[index].parent {
            Some(parent) => children[parent.index()].push(index),
            None => pending.push((index, None)),
        }
    }

    let mut rows = Vec::<ProcessRow>::new();
    let mut parent_rows = Vec::new();
    while let Some((index, mut ancestor)) = pending.pop() {
        if is_listed(ProcessId(index as u32)) {
            let process = &processes[index];
            rows.push(ProcessRow {
                input,
                process: process.clone(),
                parent_pid: process.parent.map(|id| processes[id.index()].pid),
                depth: ancestor.map_or(0, |row| rows[row].depth + 1),
                totals: totals[index],
                tree_duration_ns: totals[index].duration_ns,
            });
            parent_rows.push(ancestor);
            ancestor = Some(rows.len() - 1);
        }
        pending.extend(children[index].iter().map(|&child| (child, ancestor)));
    }

    for (row, parent) in parent_rows.into_iter().enumerate().rev() {
        if let Some(parent) = parent {
            let below = rows[row].tree_duration_ns;
            rows[parent].tree_duration_ns = rows[parent].tree_duration_ns.saturating_add(below);
        }
    }
    rows
}
