//! The commonest sizes, strides and shapes of accesses.

use std::cmp::Reverse;

/// Darshan tallies only the first this many distinct values.
const DISTINCT_VALUES: usize = 32;

/// Values with their counts. A value is `N` numbers, of which the first is a size.
#[derive(Default)]
pub struct TopFour<const N: usize = 1>(Vec<([i64; N], i64)>);

impl<const N: usize> TopFour<N> {
    #[inline]
    pub fn add(&mut self, value: [i64; N], count: i64) {
        let is_full = self.0.len() == DISTINCT_VALUES;
        match self.0.iter_mut().find(|(known, _)| *known == value) {
            Some((_, sum)) => *sum = sum.saturating_add(count),
            None if is_full => {}
            None => self.0.push((value, count)),
        }
    }

    /// Writes the table at the start of `counters`: four values, and then their counts. A size of 0 is
    /// never in it.
    pub fn store(&self, counters: &mut [i64]) {
        let mut ranked = self.0.clone();
        ranked.retain(|(value, _)| value[0] != 0);
        ranked.sort_unstable_by_key(|&(value, count)| Reverse((count, value)));
        ranked.resize(4, ([0; N], 0));
        for (place, (value, count)) in ranked.into_iter().enumerate() {
            counters[place * N..][..N].copy_from_slice(&value);
            counters[4 * N + place] = count;
        }
    }

    /// Adds the stored table at the start of `more` to that at the start of `all`.
    pub fn merge(all: &mut [i64], more: &[i64]) {
        let mut both = Self(Vec::new());
        for table in [&*all, more] {
            let (values, counts) = table.split_at(4 * N);
            (values.as_chunks().0.iter().zip(counts)).for_each(|(it, count)| both.add(*it, *count));
        }
        both.store(all);
    }
}
