//! A set-associative cache of line numbers, with exact least-recently-used replacement.

use crate::config::{Cache, LINE_BYTES};

/// No line has this number, even with an address space in its top bits.
const EMPTY: u64 = u64::MAX;

pub(super) struct Lru {
    /// Set after set, each with its most recent line first.
    lines: Box<[u64]>,
    sets: u64,
    ways: usize,
}

impl Lru {
    pub fn new(cache: &Cache) -> Self {
        let ways = cache.ways as usize;
        let sets = cache.bytes / LINE_BYTES / ways as u64;
        Self {
            lines: vec![EMPTY; sets as usize * ways].into(),
            sets,
            ways,
        }
    }

    /// Uses a line, bringing it in if need be, and says whether it was there. `space` is added to the tag alone.
    #[inline]
    pub fn touch(&mut self, line: u64, space: u64) -> bool {
        let set = match self.sets.is_power_of_two() {
            true => line & (self.sets - 1),
            false => line % self.sets,
        };
        let tag = line | space;
        let mut displaced = tag;
        for way in &mut self.lines[set as usize * self.ways..][..self.ways] {
            displaced = std::mem::replace(way, displaced);
            if displaced == tag {
                return true;
            }
        }
        false
    }
}
