//! A hash table in an arena, from two words to a payload of any length.

use core::hash::BuildHasher;
use core::ptr::{self, NonNull};

use rustc_hash::FxBuildHasher;

use super::arena::Arena;

const FIRST_BUCKETS: u32 = 64;

/// What an entry is found by.
pub type Key = (u64, u64);

/// The payload follows directly, so finding an entry also fetches the start of its payload.
struct Entry {
    next: *mut Entry,
    key: Key,
}

/// A table lives until its arena is rewound. Every method relies on that not having happened,
/// and on the table having come from [`Table::new`].
pub struct Table {
    buckets: *mut *mut Entry,
    /// One less than the number of buckets, which is a power of two.
    mask: u32,
    count: u32,
}

impl Table {
    /// A placeholder that must not be used.
    pub(super) const ABSENT: Self = Self {
        buckets: ptr::null_mut(),
        mask: 0,
        count: 0,
    };

    /// `None` if the arena is full.
    pub fn new(arena: &mut Arena) -> Option<Self> {
        Self::with_buckets(arena, FIRST_BUCKETS)
    }

    /// Gives `key` the payload `value`. A key that is there must have one of the same type, which is
    /// not dropped. `None` if the arena is full.
    pub fn put<T>(&mut self, arena: &mut Arena, key: Key, value: T) -> Option<NonNull<T>> {
        let payload = (self.get(key)).or_else(|| self.insert(arena, key, size_of::<T>()))?;
        // SAFETY: the payload has room for a `T`.
        unsafe { payload.write(value) };
        Some(payload)
    }

    fn with_buckets(arena: &mut Arena, count: u32) -> Option<Self> {
        let buckets = arena
            .allocate(size_of::<*mut Entry>() * count as usize)?
            .cast::<*mut Entry>();
        // SAFETY: that many pointers were just allocated.
        unsafe { buckets.write_bytes(0, count as usize) };
        Some(Self {
            buckets: buckets.as_ptr(),
            mask: count - 1,
            count: 0,
        })
    }

    #[inline]
    fn bucket(&self, key: Key) -> *mut *mut Entry {
        let hash = FxBuildHasher.hash_one(key) as u32;
        self.buckets.wrapping_add((hash & self.mask) as usize)
    }

    /// The payload that was inserted under `key`.
    #[inline]
    pub fn get<T>(&self, key: Key) -> Option<NonNull<T>> {
        // SAFETY: the bucket is in range, and chains hold only entries that `insert` wrote.
        unsafe {
            let mut entry = NonNull::new(*self.bucket(key))?;
            while entry.as_ref().key != key {
                entry = NonNull::new(entry.as_ref().next)?;
            }
            Some(entry.add(1).cast())
        }
    }

    /// Adds an entry with `bytes` of payload, aligned to 8, which the caller must fill.
    pub fn insert<T>(&mut self, arena: &mut Arena, key: Key, bytes: usize) -> Option<NonNull<T>> {
        if self.count as usize >= self.bucket_count() / 2 {
            self.grow(arena)?;
        }
        let entry = arena.allocate(size_of::<Entry>() + bytes)?.cast::<Entry>();
        // SAFETY: the allocation holds an entry and its payload.
        unsafe {
            entry.write(Entry {
                next: ptr::null_mut(),
                key,
            });
            self.link(entry);
            Some(entry.add(1).cast())
        }
    }

    fn bucket_count(&self) -> usize {
        self.mask as usize + 1
    }

    /// # Safety
    /// `entry` must be initialised, in the arena, and in no chain that is still used.
    unsafe fn link(&mut self, mut entry: NonNull<Entry>) {
        // SAFETY: the caller vouches for the entry, and the bucket is in range.
        unsafe {
            let bucket = self.bucket(entry.as_ref().key);
            entry.as_mut().next = bucket.replace(entry.as_ptr());
        }
        self.count += 1;
    }

    #[cold]
    fn grow(&mut self, arena: &mut Arena) -> Option<()> {
        let mut larger = Self::with_buckets(arena, 4 * (self.mask + 1))?;
        for index in 0..self.bucket_count() {
            // SAFETY: the bucket is in range, and each entry's link is read before it is moved.
            unsafe {
                let mut next = *self.buckets.add(index);
                while let Some(entry) = NonNull::new(next) {
                    next = entry.as_ref().next;
                    larger.link(entry);
                }
            }
        }
        *self = larger;
        Some(())
    }
}
