//! A fixed table, without locks, of values found by a handle or an address.

use core::ops::Deref;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use wakeline_unwind::heap::Lazy;

/// How far from its hash an entry may be stored.
const WINDOW: usize = 64;

pub struct Entry<T> {
    /// 0 while the entry is free.
    key: AtomicUsize,
    value: T,
}

impl<T> Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Entry<T> {
    /// Frees the entry, and says whether this caller was the one to do so.
    pub fn remove(&self, key: usize) -> bool {
        self.key.compare_exchange(key, 0, AcqRel, Relaxed).is_ok()
    }
}

/// It takes memory at its first entry. A key may be entered more than once.
pub struct Keyed<T, const N: usize>(Lazy<[Entry<T>; N]>);

// SAFETY: a value belongs to the thread that has the handle or control block it is entered under,
// and the program itself must order any handover of that.
unsafe impl<T, const N: usize> Sync for Keyed<T, N> {}

impl<T, const N: usize> Keyed<T, N> {
    /// # Safety
    ///
    /// Zero bytes are a valid `T`.
    pub const unsafe fn zeroed() -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { Lazy::zeroed() })
    }

    fn window(entries: Option<&[Entry<T>; N]>, key: usize) -> impl Iterator<Item = &Entry<T>> {
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let length = if key == 0 { 0 } else { WINDOW };
        (0..length).map_while(move |step| Some(&entries?[(hash + step) % N]))
    }

    /// The entries under `key`.
    pub fn find(&self, key: usize) -> impl Iterator<Item = &Entry<T>> {
        Self::window(self.0.existing(), key).filter(move |entry| entry.key.load(Acquire) == key)
    }

    /// A new entry, which still holds the value of its last use; `None` if there is no room.
    pub fn insert(&self, key: usize) -> Option<&Entry<T>> {
        Self::window(self.0.get(), key)
            .find(|entry| entry.key.compare_exchange(0, key, AcqRel, Relaxed).is_ok())
    }
}
