//! The set-associative table behind the target buffers, the micro-op cache and the TLBs.

use crate::line::{reduce, scramble};

/// A map of bounded size, which forgets the entry of a set that was used longest ago. Unless
/// it is `HASHED`, successive keys fall in successive sets.
pub(crate) struct Table<T, const HASHED: bool = true> {
    /// In each set, the entry that was used last comes first. Keys are kept inverted, so that an
    /// empty entry stands only for the key that has every bit set.
    entries: Vec<(u64, T)>,
    sets: u64,
    ways: usize,
}

impl<T: Copy + Default, const HASHED: bool> Table<T, HASHED> {
    /// With no entries it holds nothing.
    pub fn new(entries: u32, ways: u32) -> Self {
        let sets = entries / ways;
        let ways = if sets == 0 { 0 } else { ways as usize };
        Self {
            entries: vec![(0, T::default()); sets as usize * ways],
            sets: sets.into(),
            ways,
        }
    }

    #[inline]
    pub fn get(&mut self, key: u64) -> Option<T> {
        let set = self.set(key);
        let way = find(set, key)?;
        promote(set, way);
        Some(set[0].1)
    }

    pub fn insert(&mut self, key: u64, value: T) {
        let set = self.set(key);
        if let Some(way) = find(set, key).or(set.len().checked_sub(1)) {
            set[way] = (!key, value);
            promote(set, way);
        }
    }

    #[inline]
    fn set(&mut self, key: u64) -> &mut [(u64, T)] {
        let set = match HASHED {
            true => (((scramble(key) >> 32) * self.sets) >> 32) as usize,
            false => reduce(key, self.sets.max(1) as usize),
        };
        &mut self.entries[set * self.ways..][..self.ways]
    }
}

#[inline]
fn find<T>(set: &[(u64, T)], key: u64) -> Option<usize> {
    set.iter().position(|entry| entry.0 == !key)
}

#[inline]
fn promote<T>(set: &mut [T], way: usize) {
    for later in (1..=way).rev() {
        set.swap(later, later - 1);
    }
}
