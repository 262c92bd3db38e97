//! Keeps findings cheap on huge logs, by judging a sample of their most uniform blocks.
//!
//! Only a block of nothing but quick reads and writes can be passed over. Such a block holds
//! little time, and no open or lookup, whose distinct files could not be scaled up from a sample.

use wakeline_model::Block;

use super::file_sample::scatter;

/// Smaller logs are read in about a second anyway.
const MIN_LOG_EVENTS: u64 = 8_000_000;
/// One block is judged of each group of this many, and stands for them all.
const GROUP: usize = 8;
/// A process with fewer dense blocks is judged whole, so that ranks stay comparable.
const MIN_DENSE_BLOCKS: usize = 16 * GROUP;
const DENSE_EVENTS: u64 = 4096;
const DENSE_SPACING_NS: u64 = 20_000;
/// A call that stands for others counts for no longer than this, so that no stall is multiplied.
pub(super) const LONGEST_CALL_NS: u64 = 10 * DENSE_SPACING_NS;

/// For each block, how many blocks it stands for if it holds only transfers: 0, 1 or [`GROUP`].
pub(super) fn weights(blocks: &[Block]) -> Vec<u8> {
    let mut weights = vec![1; blocks.len()];
    let events = blocks.iter().map(|block| block.events);
    if events.fold(0, u64::saturating_add) < MIN_LOG_EVENTS {
        return weights;
    }
    let is_dense = |(_, block): &(usize, &Block)| {
        let span_ns = block.last_start_ns.saturating_sub(block.first_start_ns);
        block.events >= DENSE_EVENTS && span_ns / block.events < DENSE_SPACING_NS
    };
    let mut dense: Vec<_> = blocks.iter().enumerate().filter(is_dense).collect();
    dense.sort_by_key(|(_, block)| (block.process, block.first_start_ns));
    let by_process = dense.chunk_by(|a, b| a.1.process == b.1.process);
    for of_process in by_process.filter(|it| it.len() >= MIN_DENSE_BLOCKS) {
        for group in of_process.chunks_exact(GROUP) {
            // Not always the first, which a loop could keep in step with.
            let chosen = (scatter(group[0].1.first_start_ns) >> 32) as usize % GROUP;
            for (position, (index, _)) in group.iter().enumerate() {
                weights[*index] = if position == chosen { GROUP as u8 } else { 0 };
            }
        }
    }
    weights
}
