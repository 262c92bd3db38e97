//! The spans that wait for the log, in a block for each process.

use std::io;

use wakeline_model::{NameId, ProcessId, Span, Value};
use wakeline_wake::{Packer, SpanBlock};

/// Bounds the memory of blocks that hold few spans each.
const MOST_PROCESSES: usize = 256;

pub struct WaitingSpans {
    space: u32,
    /// The last is the one that was added to last.
    blocks: Vec<SpanBlock>,
}

impl WaitingSpans {
    pub fn new(space: u32) -> Self {
        let blocks = Vec::new();
        Self { space, blocks }
    }

    /// The block of a process.
    #[inline(always)]
    pub fn of(&mut self, process: ProcessId) -> &mut SpanBlock {
        if (self.blocks.last()).is_none_or(|block| block.process() != process) {
            return self.turn_to(process);
        }
        let last = self.blocks.len() - 1;
        &mut self.blocks[last]
    }

    /// Adds a span with these attributes, and says whether it is time to [`Self::pack`].
    #[inline(always)]
    pub fn push<'a>(
        &mut self,
        span: &Span,
        attributes: impl Iterator<Item = (NameId, &'a Value)>,
    ) -> bool {
        self.of(span.process).push(span, attributes) || self.has_too_many_blocks()
    }

    #[inline(always)]
    pub fn has_too_many_blocks(&self) -> bool {
        self.blocks.len() >= MOST_PROCESSES
    }

    #[cold]
    fn turn_to(&mut self, process: ProcessId) -> &mut SpanBlock {
        let blocks = &mut self.blocks;
        let block = match blocks.iter().position(|block| block.process() == process) {
            Some(at) => blocks.swap_remove(at),
            None => SpanBlock::new(process, self.space),
        };
        let index = blocks.len();
        blocks.push(block);
        &mut blocks[index]
    }

    /// Packs them all, and returns how many they were.
    pub fn pack(&mut self, packer: &mut Packer) -> io::Result<u64> {
        let spans = self.blocks.iter().map(SpanBlock::spans).sum();
        (self.blocks.iter_mut()).try_for_each(|block| packer.add_span_block(block))?;
        // The last is likely to be filled again.
        self.blocks.drain(..self.blocks.len().saturating_sub(1));
        Ok(spans)
    }
}
