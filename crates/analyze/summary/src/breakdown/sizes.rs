//! Reads and writes by the bytes that they moved.

use wakeline_model::Transfers;

use crate::Summary;

const BUCKETS: usize = 12;
/// From 16 bytes to 16 MiB, each four times the one before.
const LIMITS: [u64; BUCKETS - 1] = {
    let mut limits = [16; BUCKETS - 1];
    let mut bucket = 1;
    while bucket < limits.len() {
        limits[bucket] = 4 * limits[bucket - 1];
        bucket += 1;
    }
    limits
};

/// Counts in the buckets that [`Breakdown::size_limits`](super::Breakdown::size_limits) bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// Reads.
    pub reads: [u64; BUCKETS],
    /// Writes.
    pub writes: [u64; BUCKETS],
}

/// Counters come in buckets already, so events that are shown with them take those.
pub(super) fn limits(summary: &Summary) -> &'static [u64] {
    if summary.runs.iter().any(|row| row.is_counted) {
        &Transfers::SIZE_LIMITS[..Transfers::SIZE_LIMITS.len() - 1]
    } else {
        &LIMITS
    }
}

impl Sizes {
    pub(super) fn add(&mut self, is_write: bool, bucket: usize, count: u64) {
        let counts = if is_write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        counts[bucket] = counts[bucket].saturating_add(count);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for bucket in 0..BUCKETS {
            self.add(false, bucket, other.reads[bucket]);
            self.add(true, bucket, other.writes[bucket]);
        }
    }
}
