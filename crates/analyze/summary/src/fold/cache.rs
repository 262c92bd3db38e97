//! A thread's recent sums, in a fixed amount of memory.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::sums::Sums;

/// Small enough to stay in a core's own cache.
const SLOTS: usize = 256;

/// A direct-mapped table. Programs repeat themselves, so most events end here.
pub(super) struct Cache<K> {
    /// A slot whose sums are all 0 is free.
    slots: Box<[(K, Sums); SLOTS]>,
}

/// Counters can give time or bytes with no calls, as for syncs when every write is an event.
#[inline]
fn is_used(sums: &Sums) -> bool {
    sums.calls > 0 || *sums != Sums::default()
}

impl<K: Copy + Default + Eq + Hash> Cache<K> {
    pub(super) fn new() -> Self {
        Self {
            slots: Box::new([Default::default(); SLOTS]),
        }
    }

    /// The sums of `key`. Those of another key in its slot go to `evict` first.
    #[inline(always)]
    pub(super) fn sums_of(&mut self, key: K, evict: impl FnOnce(K, &Sums)) -> &mut Sums {
        let slot = &mut self.slots[FxBuildHasher.hash_one(key) as usize % SLOTS];
        if slot.0 != key {
            if is_used(&slot.1) {
                evict(slot.0, &slot.1);
            }
            *slot = (key, Sums::default());
        }
        &mut slot.1
    }

    pub(super) fn drain(&mut self, mut evict: impl FnMut(K, &Sums)) {
        for (key, sums) in self.slots.iter_mut() {
            if is_used(sums) {
                evict(*key, &std::mem::take(sums));
            }
        }
    }
}
