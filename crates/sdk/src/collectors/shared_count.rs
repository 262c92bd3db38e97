//! A count that all threads share, and that restarts with each generation of the recorder.
//!
//! The count and its generation's tag are one word, which also serves as a token: one from
//! another session, or from before a fork, is known by its tag.

use super::atomic::{AtomicU64, Ordering};

const COUNT_BITS: u32 = 44;
pub const MAX_COUNT: u64 = (1 << COUNT_BITS) - 1;

pub fn tagged(generation: u32, count: u64) -> u64 {
    u64::from(generation) << COUNT_BITS | count & MAX_COUNT
}

pub fn count_of(word: u64) -> u64 {
    word & MAX_COUNT
}

pub fn is_of(generation: u32, word: u64) -> bool {
    tagged(generation, word) == word
}

/// Adds `amount` and returns the new word, unless the count would pass `limit`.
pub fn add(word: &AtomicU64, generation: impl Fn() -> u32, amount: u64, limit: u64) -> Option<u64> {
    let mut seen = word.load(Ordering::Acquire);
    loop {
        // Asked after the load, so that a late thread cannot take a newer count for a stale one.
        let generation = generation();
        let count = if is_of(generation, seen) {
            count_of(seen)
        } else {
            0
        };
        let sum = count
            .checked_add(amount)
            .filter(|&sum| sum <= limit.min(MAX_COUNT))?;
        let new = tagged(generation, sum);
        match word.compare_exchange(seen, new, Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => return Some(new),
            Err(other) => seen = other,
        }
    }
}
