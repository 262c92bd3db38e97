//! The distinct addresses in this process's stacks, for a job that shares out their resolution.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use wakeline_unwind::heap::Lazy;

/// An address that finds no place here is simply resolved on its own node.
const CAPACITY: usize = 1 << 15;
const WINDOW: usize = 32;

static WANTED: AtomicBool = AtomicBool::new(false);
// SAFETY: zero bytes are valid atomics.
static KEYS: Lazy<[AtomicU64; CAPACITY]> = unsafe { Lazy::zeroed() };

/// Starts collecting.
pub fn want() {
    WANTED.store(true, Relaxed);
}

/// Whether they are being collected.
pub fn are_wanted() -> bool {
    WANTED.load(Relaxed)
}

pub(crate) fn add(key: u64) {
    let Some(keys) = KEYS.get() else { return };
    for step in 0..WINDOW {
        let slot = &keys[(key as usize).wrapping_add(step) % CAPACITY];
        if slot
            .compare_exchange(0, key, Relaxed, Relaxed)
            .err()
            .is_none_or(|held| held == key)
        {
            return;
        }
    }
}

/// Each address so far, as its [`address_key`](wakeline_spool_format::address_key).
pub fn keys() -> impl Iterator<Item = u64> {
    KEYS.existing()
        .into_iter()
        .flatten()
        .map(|key| key.load(Relaxed))
        .filter(|key| *key != 0)
}
