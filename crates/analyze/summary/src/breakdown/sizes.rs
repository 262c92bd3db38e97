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

/// Counters come in buckets already, so events that are shown with them take those.
pub(super) fn limits(summary: &Summary) -> &'static [u64] {
    if summary.runs.iter().any(|row| row.is_counted) {
        &Transfers::SIZE_LIMITS[..Transfers::SIZE_LIMITS.len() - 1]
    } else {
        &LIMITS
    }
}

/// A member of [`Kind::Size`](super::Kind::Size).
#[inline]
pub(super) fn member(bucket: usize, is_write: bool) -> u32 {
    2 * bucket as u32 + u32::from(is_write)
}
