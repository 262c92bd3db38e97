//! A growing table, without locks, of values found by a handle or an address.

use core::hash::BuildHasher;
use core::marker::PhantomData;
use core::ops::Deref;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicUsize};
use core::{ptr, slice};

use rustc_hash::FxBuildHasher;
use wakeline_unwind::heap;

/// How far from its hash an entry may be stored in one level, before the next is tried.
const WINDOW: usize = 32;

/// The last has room for more entries than memory has for what they stand for.
const LEVELS: usize = 8;

const fn length_of(level: usize) -> usize {
    256 << (3 * level)
}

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

/// Each level takes memory at its first entry, and entries never move. A key may be entered more
/// than once. Threads can share the table only if they can share a `T`.
pub struct Keyed<T>([AtomicPtr<Entry<T>>; LEVELS], PhantomData<T>);

impl<T> Keyed<T> {
    /// # Safety
    ///
    /// Zero bytes are a valid `T`.
    pub const unsafe fn zeroed() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; _], PhantomData)
    }

    fn level(&self, level: usize) -> Option<&[Entry<T>]> {
        let first = self.0[level].load(Acquire);
        // SAFETY: the level was allocated with this length, and is never freed.
        (!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, length_of(level)) })
    }

    /// Where `key` may be in a level, if that exists.
    fn window(&self, level: usize, key: usize) -> Option<impl Iterator<Item = &Entry<T>>> {
        let entries = self.level(level).filter(|_| key != 0)?;
        let hash = FxBuildHasher.hash_one(key) as u32 as usize;
        Some((hash..hash + WINDOW).map(|index| &entries[index & (entries.len() - 1)]))
    }

    /// Every value that is entered. Other threads may be changing theirs.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        let entries = (0..LEVELS).map_while(|level| self.level(level)).flatten();
        entries.filter_map(|entry| (entry.key.load(Acquire) != 0).then_some(&entry.value))
    }

    /// The entries under `key`.
    pub fn find(&self, key: usize) -> impl Iterator<Item = &Entry<T>> {
        let windows = (0..LEVELS).map_while(move |level| self.window(level, key));
        (windows.flatten()).filter(move |entry| entry.key.load(Acquire) == key)
    }

    /// A new entry, which still holds the value of its last use; `None` if there is no memory.
    pub fn insert(&self, key: usize) -> Option<&Entry<T>> {
        let windows = (0..LEVELS).map_while(|level| {
            if self.0[level].load(Acquire).is_null() {
                let fresh = heap::allocate(length_of(level))?.as_ptr();
                // A thread that loses this race leaves its block unused.
                let _ = self.0[level].compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire);
            }
            self.window(level, key)
        });
        (windows.flatten())
            .find(|entry| entry.key.compare_exchange(0, key, AcqRel, Relaxed).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_find_their_own_entries_as_the_table_grows() {
        // SAFETY: zero bytes are a valid atomic.
        let table = unsafe { Keyed::<AtomicUsize>::zeroed() };
        let fill = |thread: usize| {
            let keys = (1..=150).map(|index| 8 * (2 * index + thread));
            keys.clone()
                .for_each(|key| table.insert(key).unwrap().store(!key, Relaxed));
            for key in keys {
                assert!(table.find(key).map(|it| it.load(Relaxed)).eq([!key]));
            }
        };
        std::thread::scope(|scope| (0..2).for_each(|thread| _ = scope.spawn(move || fill(thread))));
        assert!(table.level(1).is_some());
        assert_eq!(table.values().count(), 300);
    }

    #[test]
    fn a_key_is_removed_as_often_as_it_was_entered() {
        // SAFETY: zero bytes are a valid atomic.
        let table = unsafe { Keyed::<AtomicUsize>::zeroed() };
        let [first, _] = [7, 7].map(|key| table.insert(key).unwrap());
        assert_eq!([first.remove(7), first.remove(7)], [true, false]);
        assert_eq!(table.find(7).count(), 1);
        assert!(table.insert(0).is_none() && table.find(0).next().is_none());
    }
}
