//! One stack for each segment, stored as runs because loops repeat theirs.

use serde::de::{Deserializer, SeqAccess, Visitor};
use serde::ser::{SerializeSeq, Serializer};
use serde::{Deserialize, Serialize};

/// The stack of each segment of one DXT module, in the order that the region stores them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SegmentStacks {
    /// For each run, how many segments there are up to its end.
    ends: Vec<u64>,
    /// For each run, its stack plus 1, or 0 for none.
    stacks: Vec<u32>,
}

impl SegmentStacks {
    /// Gives the next segment its stack, which is below `u32::MAX`.
    #[inline]
    pub fn push(&mut self, stack: Option<u32>) {
        self.extend(1, stack.map_or(0, |stack| stack.saturating_add(1)));
    }

    #[inline]
    fn extend(&mut self, count: u64, stack: u32) {
        let end = self.segments().saturating_add(count);
        match self.ends.last_mut() {
            Some(last) if self.stacks.last() == Some(&stack) => *last = end,
            _ => {
                self.ends.push(end);
                self.stacks.push(stack);
            }
        }
    }

    /// How many segments it covers.
    pub fn segments(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The stacks of the segments from number `first` on.
    pub fn starting_at(&self, first: u64) -> impl Iterator<Item = Option<u32>> + '_ {
        let mut run = self.ends.partition_point(|end| *end <= first);
        (first..self.segments()).map(move |segment| {
            while self.ends[run] <= segment {
                run += 1;
            }
            self.stacks[run].checked_sub(1)
        })
    }

    pub(super) fn highest(&self) -> Option<u32> {
        self.stacks.iter().max()?.checked_sub(1)
    }
}

impl Serialize for SegmentStacks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut runs = serializer.serialize_seq(Some(self.ends.len()))?;
        let mut start = 0;
        for (&end, stack) in self.ends.iter().zip(&self.stacks) {
            runs.serialize_element(&(end - std::mem::replace(&mut start, end), stack))?;
        }
        runs.end()
    }
}

impl<'de> Deserialize<'de> for SegmentStacks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Runs)
    }
}

struct Runs;

impl<'de> Visitor<'de> for Runs {
    type Value = SegmentStacks;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a list of runs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut runs: A) -> Result<SegmentStacks, A::Error> {
        let mut all = SegmentStacks::default();
        while let Some((count, stack)) = runs.next_element()? {
            all.extend(count, stack);
        }
        Ok(all)
    }
}
