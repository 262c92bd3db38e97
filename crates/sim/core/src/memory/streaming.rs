//! Non-temporal stores, which gather whole lines and write them to DRAM past the caches.

use super::events::Event;
use super::{Memory, Side};
use crate::line::Line;
use crate::{Config, Cycle, set_bits};

/// How many lines a core gathers at once. One more sends the oldest as it is.
const OPEN_LINES: usize = 10;

/// One core's write-combining buffers.
pub(super) struct Combining {
    /// Oldest first, each with a bit for each byte that has been written.
    open: Vec<(Line, u64)>,
    /// How many more lines may be on their way to DRAM.
    credit: u32,
}

impl Combining {
    pub fn new(config: &Config) -> Self {
        Self {
            open: Vec::new(),
            credit: config.l1d.miss_buffers,
        }
    }
}

impl Memory {
    /// Returns `false` if no buffer is free. The core is woken when one is.
    pub fn store_past_caches(&mut self, core: usize, line: Line, bytes: u64, now: Cycle) -> bool {
        let private = &mut self.cores[core];
        let buffers = &mut private.combining;
        if buffers.credit == 0 {
            return false;
        }
        private.counts.l1[Side::Data as usize].accesses += 1;
        if self.perfect.l1d || self.perfect.l2 {
            return true;
        }
        let open = &mut buffers.open;
        let index = open.iter().position(|it| it.0 == line).unwrap_or_else(|| {
            open.push((line, 0));
            open.len() - 1
        });
        open[index].1 |= bytes;
        let (line, _) = match open[index].1 {
            u64::MAX => open.remove(index),
            _ if open.len() > OPEN_LINES => open.remove(0),
            _ => return true,
        };
        buffers.credit -= 1;
        let arrival = now + private.l2.cache.cycles + self.llc.cache.cycles;
        self.events
            .schedule(arrival, Event::WritePast { core, line });
        true
    }

    /// Hands such lines to DRAM in the order that they came, while it has room.
    #[inline]
    pub(super) fn write_past_caches(&mut self, now: Cycle) {
        while let Some(&(core, line)) = self.passing.front()
            && self.dram.takes_write(line)
        {
            self.passing.pop_front();
            self.discard(core, line);
            if !self.perfect.llc {
                self.dram.write(core, line, now, &mut self.events);
            }
            self.cores[core].combining.credit += 1;
            self.wake(core);
        }
    }

    /// Takes a line out of every cache.
    pub fn discard(&mut self, core: usize, line: Line) {
        for holder in set_bits(self.directory.forget(line) | 1 << core) {
            let private = &mut self.cores[holder];
            private.l1.iter_mut().for_each(|l1| l1.cache.remove(line));
            private.l2.cache.remove(line);
        }
        self.llc.cache.remove(line);
    }
}
