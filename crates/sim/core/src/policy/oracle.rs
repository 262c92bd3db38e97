//! Belady's rule, as far as the lookahead reaches: evicts the line whose next use is furthest off.

use std::cmp::Reverse;

use super::lru::Lru;
use super::{Geometry, Line, Lookahead, Replacement};

pub(super) struct Oracle {
    /// Chooses among the lines that have no use in sight.
    recency: Lru,
}

impl Oracle {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            recency: Lru::new(geometry),
        }
    }
}

impl Replacement for Oracle {
    fn hit(&mut self, set: usize, way: usize) {
        self.recency.hit(set, way);
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.recency.fill(set, way);
    }

    fn victim(&mut self, set: usize, lines: &[Line], lookaheads: &[Lookahead]) -> usize {
        let next_use = |line| {
            lookaheads
                .iter()
                .filter_map(|core| core.next_use(line))
                .min()
        };
        (0..lines.len())
            .max_by_key(|&way| {
                let distance = next_use(lines[way]).unwrap_or(u64::MAX);
                (distance, Reverse(self.recency.last_use(set, way)))
            })
            .unwrap_or(0)
    }

    fn needs_lookahead(&self) -> bool {
        true
    }
}
