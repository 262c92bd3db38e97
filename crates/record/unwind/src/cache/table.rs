//! A hash table in an arena, from two words to a payload of any length.

use core::ptr::{self, NonNull};

use super::arena::Arena;

const FIRST_BITS: u32 = 6;
/// Two to the 64th over the golden ratio.
pub(super) const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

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
    /// 64 minus the logarithm of the number of buckets.
    shift: u32,
    count: u32,
}

impl Table {
    /// A placeholder that must not be used.
    pub(super) const ABSENT: Self = Self {
        buckets: ptr::null_mut(),
        shift: 0,
        count: 0,
    };

    /// `None` if the arena is full.
    pub fn new(arena: &mut Arena) -> Option<Self> {
        Self::with_bits(arena, FIRST_BITS)
    }

    fn with_bits(arena: &mut Arena, bits: u32) -> Option<Self> {
        let buckets = arena
            .allocate(size_of::<*mut Entry>() << bits)?
            .cast::<*mut Entry>();
        // SAFETY: that many pointers were just allocated.
        unsafe { buckets.write_bytes(0, 1 << bits) };
        Some(Self {
            buckets: buckets.as_ptr(),
            shift: 64 - bits,
            count: 0,
        })
    }

    #[inline]
    fn bucket(&self, key: Key) -> *mut *mut Entry {
        let hash = (key.0.rotate_left(24) ^ key.1).wrapping_mul(MULTIPLIER);
        self.buckets.wrapping_add((hash >> self.shift) as usize)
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
        1 << (64 - self.shift)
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
        let mut larger = Self::with_bits(arena, 64 - self.shift + 2)?;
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
