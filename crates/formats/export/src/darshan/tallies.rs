//! Sums of calls by rank, file, function and stack, of which there can be as many as calls.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use rustc_hash::FxHashMap;
use wakeline_darshan::trailer::List;

/// So many are kept in a table. Then they are sorted and packed, as a run.
const RECENT: usize = 14_000;

pub type Key = [u32; 5];
pub type Sums = [u64; 6];

#[derive(Default)]
pub struct Tallies {
    recent: FxHashMap<Key, Sums>,
    runs: Vec<List<(Key, Sums)>>,
}

#[inline]
fn add(sums: &mut Sums, more: Sums) {
    for (sum, more) in sums.iter_mut().zip(more) {
        *sum = sum.saturating_add(more);
    }
}

impl Tallies {
    #[inline]
    pub fn add(&mut self, key: Key, sums: Sums) {
        add(self.recent.entry(key).or_default(), sums);
        if self.recent.len() == RECENT {
            self.end_run();
            // Runs can repeat each other's keys. Merging keeps memory in step with the distinct ones.
            let first = self.runs[0].len().max(100 * RECENT);
            if (self.runs.len() - 1) * RECENT > 2 * first {
                let merged = self.sorted().collect();
                self.runs = vec![merged];
            }
        }
    }

    fn end_run(&mut self) {
        let mut recent = Vec::from_iter(self.recent.drain());
        recent.sort_unstable_by_key(|&(key, _)| key);
        self.runs.push(recent.into_iter().collect());
    }

    /// Each key once, in order.
    pub fn sorted(&mut self) -> impl Iterator<Item = (Key, Sums)> {
        self.end_run();
        let mut runs = Vec::from_iter(self.runs.iter().map(|run| run.iter().peekable()));
        let heads = runs.iter_mut().zip(0usize..);
        let mut heads =
            BinaryHeap::from_iter(heads.filter_map(|(run, at)| Some(Reverse((run.peek()?.0, at)))));
        std::iter::from_fn(move || {
            let (key, mut sums) = (heads.peek()?.0.0, Sums::default());
            while let Some(mut head) = heads.peek_mut().filter(|head| head.0.0 == key) {
                let run = &mut runs[head.0.1];
                add(&mut sums, run.next()?.1);
                match run.peek() {
                    Some(next) => head.0.0 = next.0,
                    None => _ = PeekMut::pop(head),
                }
            }
            Some((key, sums))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn keys_that_come_back_in_later_runs_are_summed() {
        let (mut tallies, mut expected) = (Tallies::default(), BTreeMap::<Key, Sums>::new());
        for call in 0..4 * RECENT as u32 {
            let number = call * 7919 % (RECENT as u32 + 5000);
            let (key, sums) = (
                [number % 3, number, 0, 0, 0],
                [1, 0, 0, 0, call.into(), u64::MAX],
            );
            tallies.add(key, sums);
            add(expected.entry(key).or_default(), sums);
        }
        assert!(tallies.runs.len() > 2);
        assert!(tallies.sorted().eq(expected));
    }
}
