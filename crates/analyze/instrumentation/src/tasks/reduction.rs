//! The transitive reduction: which edges a longer path implies.

use super::TaskEdge;

const WORDS: usize = 8;
/// Sources are taken this many at a time, so that memory is linear in the number of tasks.
const BATCH: usize = WORDS * 64;

type Ancestors = [u64; WORDS];

/// `edges` are ordered by `to`, and each goes from an earlier task to a later one.
pub(super) fn mark_redundant(tasks: usize, edges: &mut [TaskEdge]) {
    let mut last_targets = vec![0; tasks.div_ceil(BATCH)];
    for edge in edges.iter() {
        last_targets[edge.from as usize / BATCH] = edge.to as usize;
    }
    let mut ancestors = Vec::<Ancestors>::new();
    for (first, last) in (0..).step_by(BATCH).zip(last_targets) {
        if last <= first {
            continue;
        }
        ancestors.clear();
        ancestors.resize(last - first + 1, [0; WORDS]);
        let start = edges.partition_point(|edge| edge.to as usize <= first);
        let end = edges.partition_point(|edge| edge.to as usize <= last);
        for incoming in edges[start..end].chunk_by_mut(|a, b| a.to == b.to) {
            let offset = |edge: &TaskEdge| (edge.from as usize).checked_sub(first);
            let mut reached = [0; WORDS];
            for source in incoming.iter().filter_map(offset) {
                let words = reached.iter_mut().zip(&ancestors[source]);
                words.for_each(|(word, more)| *word |= more);
            }
            for edge in incoming.iter_mut() {
                if let Some(source) = offset(edge).filter(|&source| source < BATCH) {
                    let (word, bit) = (&mut reached[source / 64], 1 << (source % 64));
                    edge.redundant = *word & bit != 0;
                    *word |= bit;
                }
            }
            ancestors[incoming[0].to as usize - first] = reached;
        }
    }
}
