//! Evicts the line that was used longest ago.

use std::hint::select_unpredictable;

use super::{Geometry, Line, Lookahead, Replacement};

pub(super) struct Lru {
    ways: usize,
    last_use: Vec<u64>,
    clock: u64,
}

impl Lru {
    pub fn new(Geometry { sets, ways }: Geometry) -> Self {
        Self {
            ways,
            last_use: vec![0; sets * ways],
            clock: 0,
        }
    }

    pub fn last_use(&self, set: usize, way: usize) -> u64 {
        self.last_use[set * self.ways + way]
    }
}

impl Replacement for Lru {
    fn hit(&mut self, set: usize, way: usize) {
        self.clock += 1;
        self.last_use[set * self.ways + way] = self.clock;
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.hit(set, way);
    }

    fn victim(&mut self, set: usize, _: &[Line], _: &[Lookahead]) -> usize {
        let uses = self.last_use[set * self.ways..][..self.ways]
            .iter()
            .copied()
            .enumerate();
        let oldest = uses.reduce(|oldest, it| select_unpredictable(it.1 < oldest.1, it, oldest));
        oldest.map_or(0, |(way, _)| way)
    }
}
