//! The commonest sizes and strides.

use std::cmp::Reverse;

/// Darshan tallies only the first this many distinct values.
const DISTINCT_VALUES: usize = 32;

/// Values with their counts.
#[derive(Default)]
pub struct TopFour(Vec<(i64, i64)>);

impl TopFour {
    #[inline]
    pub fn add(&mut self, value: i64, count: i64) {
        let is_full = self.0.len() == DISTINCT_VALUES;
        match self.0.iter_mut().find(|(known, _)| *known == value) {
            Some((_, sum)) => *sum = sum.saturating_add(count),
            None if is_full => {}
            None => self.0.push((value, count)),
        }
    }

    /// Adds a stored table: four values, and then their counts.
    pub fn add_table(&mut self, table: &[i64]) {
        (0..4).for_each(|place| self.add(table[place], table[4 + place]));
    }

    /// The table to store. The value 0 is never in it.
    pub fn table(&self) -> [i64; 8] {
        let mut ranked = self.0.clone();
        ranked.retain(|(value, _)| *value != 0);
        ranked.sort_unstable_by_key(|&(value, count)| Reverse((count, value)));
        let mut table = [0; 8];
        for (place, (value, count)) in ranked.into_iter().take(4).enumerate() {
            (table[place], table[4 + place]) = (value, count);
        }
        table
    }
}
