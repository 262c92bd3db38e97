//! The fetch target queue, and the prefetcher that runs along it.

use crate::Cycle;
use crate::config::FrontEnd;
use crate::line::Line;
use crate::memory::{Memory, Side};
use crate::path::Lookahead;
use crate::ring::Ring;

/// A straight run of instructions, as predicted.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Target {
    pub start: u64,
    /// The address after its last byte.
    pub end: u64,
    pub micro_ops: u32,
    pub wrong_path: bool,
    /// Whether it is the rest of one that was cut at a branch that fell through.
    pub is_remainder: bool,
    /// Whether decode will find that its last instruction goes elsewhere than was predicted.
    pub redirects_at_decode: bool,
}

impl Target {
    pub fn starting_at(start: u64, wrong_path: bool) -> Self {
        Self {
            start,
            end: start,
            wrong_path,
            ..Self::default()
        }
    }

    pub fn append(&mut self, length: u8, micro_ops: u32) {
        self.end = self.end.wrapping_add(length.into());
        self.micro_ops += micro_ops;
    }

    /// Only its last instruction can reach into a second line.
    pub fn first_and_last_byte(&self) -> [u64; 2] {
        [self.start, self.end.wrapping_sub(1)]
    }
}

pub(super) struct Ftq {
    pub targets: Ring<Target>,
    capacity: usize,
    prefetches: bool,
    /// The position of the first target that the prefetcher has not seen.
    prefetched: u64,
    last_line: Line,
}

impl Ftq {
    pub fn new(parameters: &FrontEnd) -> Self {
        Self {
            targets: Ring::new(),
            capacity: parameters.ftq_entries as usize,
            prefetches: parameters.prefetch,
            prefetched: 0,
            last_line: Line::NONE,
        }
    }

    pub fn is_full(&self) -> bool {
        self.targets.len() == self.capacity
    }

    /// Asks for the lines of the queued targets, until the miss buffers run out.
    #[inline]
    pub fn prefetch(&mut self, core: usize, now: Cycle, memory: &mut Memory, path: &Lookahead) {
        if !self.prefetches {
            return;
        }
        self.prefetched = self.prefetched.max(self.targets.head());
        while self.prefetched < self.targets.tail() {
            let target = &self.targets[self.prefetched];
            for line in target.first_and_last_byte().map(|byte| path.line(byte)) {
                if line != self.last_line
                    && !memory.prefetch(core, Side::Code, line, target.start, now)
                {
                    return;
                }
                self.last_line = line;
            }
            self.prefetched += 1;
        }
    }
}
