//! The cache lines that a load or a store touches.

use std::ops::Range;

/// A memory micro-op's progress through its lines.
#[derive(Clone, Copy, Default)]
pub(super) struct Touches {
    next: u64,
    end: u64,
    /// Lines that missed and have not come.
    pub awaited: u32,
    /// Whether the next line's address has been translated.
    pub translated: bool,
}

impl Touches {
    pub fn new(positions: Range<u64>) -> Self {
        Self {
            next: positions.start,
            end: positions.end,
            awaited: 0,
            translated: false,
        }
    }

    pub fn advance(&mut self) {
        (self.next, self.translated) = (self.next + 1, false);
    }

    /// Those that the cache has not accepted yet.
    pub fn unsent(&self) -> Range<u64> {
        self.next..self.end
    }
}
