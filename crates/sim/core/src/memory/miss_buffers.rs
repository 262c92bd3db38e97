//! The lines that a private cache is waiting for.

use crate::line::Line;

/// Prefetches leave one buffer in this many to demand misses.
const DEMAND_SHARE: usize = 8;

/// How many prefetches may start while `used` of `capacity` buffers are taken.
pub(super) fn prefetch_room(used: usize, capacity: usize) -> usize {
    (capacity - capacity / DEMAND_SHARE).saturating_sub(used)
}

pub(super) struct MissBuffers<T> {
    lines: Vec<Line>,
    misses: Vec<T>,
    capacity: usize,
}

impl<T> MissBuffers<T> {
    pub fn new(capacity: u32) -> Self {
        Self {
            lines: Vec::new(),
            misses: Vec::new(),
            capacity: capacity as usize,
        }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() == self.capacity
    }

    pub fn prefetch_room(&self) -> usize {
        prefetch_room(self.len(), self.capacity)
    }

    pub fn find(&mut self, line: Line) -> Option<&mut T> {
        let index = self.lines.iter().position(|&awaited| awaited == line)?;
        Some(&mut self.misses[index])
    }

    pub fn open(&mut self, line: Line, miss: T) {
        debug_assert!(!self.is_full() && !self.lines.contains(&line));
        self.lines.push(line);
        self.misses.push(miss);
    }

    pub fn close(&mut self, line: Line) -> T {
        let index = self.lines.iter().position(|&awaited| awaited == line);
        let index = index.expect("a line arrives only where it is awaited");
        self.lines.swap_remove(index);
        self.misses.swap_remove(index)
    }
}
