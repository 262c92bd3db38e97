//! A map from the addresses of instructions, which are mostly looked up line by line.

use rustc_hash::FxHashMap;

use crate::config::LINE_BYTES;

/// Holds the default for each address until that is changed.
pub(crate) struct AddressMap<T> {
    /// The first stands for every line that has no other.
    lines: Vec<[T; LINE_BYTES as usize]>,
    places: FxHashMap<u64, u32>,
    /// The line that was looked up last, and its place.
    last: (u64, u32),
}

impl<T: Copy + Default> AddressMap<T> {
    pub fn new() -> Self {
        Self {
            lines: vec![[T::default(); _]],
            places: FxHashMap::default(),
            last: (0, 0),
        }
    }

    #[inline]
    pub fn get(&mut self, address: u64) -> T {
        let line = address / LINE_BYTES;
        if line != self.last.0 {
            self.last = (line, self.places.get(&line).copied().unwrap_or(0));
        }
        self.lines[self.last.1 as usize][(address % LINE_BYTES) as usize]
    }

    /// Returns the old value.
    pub fn replace(&mut self, address: u64, value: T) -> T {
        let line = address / LINE_BYTES;
        let place = *self.places.entry(line).or_insert_with(|| {
            self.lines.push([T::default(); _]);
            self.lines.len() as u32 - 1
        });
        self.last = (line, place);
        std::mem::replace(
            &mut self.lines[place as usize][(address % LINE_BYTES) as usize],
            value,
        )
    }
}
