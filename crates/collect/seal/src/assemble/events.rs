//! The events that wait for the log, in a block for each process.

use std::io;

use wakeline_model::{Event, ProcessId};
use wakeline_wake::{BLOCK_EVENTS, EventBlock, Packer};

/// Bounds the memory of blocks that hold few events each.
const MOST_PROCESSES: usize = 64;

#[derive(Default)]
pub struct WaitingEvents {
    /// The block that was added to last.
    current: Option<EventBlock>,
    others: Vec<EventBlock>,
    count: usize,
}

impl WaitingEvents {
    /// Adds an event, and says whether it is time to [`Self::pack`].
    #[inline(always)]
    pub fn push(&mut self, event: &Event) -> bool {
        match &mut self.current {
            Some(block) if block.process() == event.process => block,
            _ => self.turn_to(event.process),
        }
        .push(event);
        self.count += 1;
        self.count == BLOCK_EVENTS || self.others.len() == MOST_PROCESSES
    }

    #[cold]
    fn turn_to(&mut self, process: ProcessId) -> &mut EventBlock {
        let others = &mut self.others;
        others.extend(self.current.take());
        let known = others.iter().position(|block| block.process() == process);
        let block = known.map_or_else(|| EventBlock::new(process), |at| others.swap_remove(at));
        self.current.insert(block)
    }

    /// Packs them all, and returns how many they were.
    pub fn pack(&mut self, packer: &mut Packer) -> io::Result<u64> {
        self.others.extend(self.current.take());
        self.others.sort_by_cached_key(EventBlock::process);
        (self.others.drain(..)).try_for_each(|block| packer.add_events(block))?;
        Ok(std::mem::take(&mut self.count) as u64)
    }
}
