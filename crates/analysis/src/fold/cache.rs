//! A thread's recent sums, in a fixed amount of memory.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::sums::Sums;

/// Small enough to stay in a core's own cache.
const SLOTS: usize = 256;

/// A direct-mapped table. Programs repeat themselves, so most events end here.
pub(super) struct Cache<K> {
    /// A slot whose sums are all 0 is free.
    slots: Vec<(K, Sums)>,
}

/// Counters can give time or bytes with no calls, as for syncs when every write is an event.
#[inline]
fn is_used(sums: &Sums) -> bool {
    sums.calls > 0 || *sums != Sums::default()
}

impl<K: Copy + Default + Eq + Hash> Cache<K> {
    pub(super) fn new() -> Self {
        Self {
            slots: vec![Default::default(); SLOTS],
        }
    }

    /// Adds to the sums of `key`. Those of another key in its slot go to `evict`.
    #[inline]
    pub(super) fn add(&mut self, key: K, sums: &Sums, evict: impl FnOnce(K, &Sums)) {
        let slot = &mut self.slots[FxBuildHasher.hash_one(key) as usize % SLOTS];
        if slot.0 == key {
            slot.1.add(sums);
            return;
        }
        if is_used(&slot.1) {
            evict(slot.0, &slot.1);
        }
        *slot = (key, *sums);
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = (K, Sums)> {
        self.slots.into_iter().filter(|slot| is_used(&slot.1))
    }
}
