//! The path of an open file, which one thread may replace while others read it.
//!
//! A program may `dup2` onto a descriptor that its other threads are writing to, and a signal
//! handler can interrupt either side, so there can be no lock.

mod checksum;

use core::ops::Deref;
use core::ptr::null_mut;
use core::slice;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use wakeline_unwind::heap::{Lease, Pool};

use crate::sys;
use crate::text::PATH_BYTES;
use checksum::Checksum;

const SHORT_WORDS: usize = 20;
const LONG_WORDS: usize = PATH_BYTES / 8;
type Long = [AtomicU64; LONG_WORDS];

/// A writer on another core is done long before a reader has tried this often.
const ATTEMPTS: usize = 100;

/// Stands for a path that was being replaced, or that there was no memory to copy.
const UNKNOWN: &[u8] = b"/(unknown)";

/// All-zero bytes are one that has not been set.
#[derive(Default)]
#[repr(C)]
pub struct SharedPath {
    checksum: Checksum,
    /// Mapped for the first long path, and kept for later ones.
    long: AtomicPtr<Long>,
    short: [AtomicU64; SHORT_WORDS],
}

/// What a [`SharedPath`] held at one moment.
pub struct PathCopy {
    /// Without one, the path is [`UNKNOWN`].
    words: Option<Lease<'static, u64>>,
    length: usize,
    key: u64,
}

impl SharedPath {
    /// A number that stands for the present path.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        self.checksum.key()
    }

    /// Room for `length` bytes if there is any, or else for a short path.
    fn words(&self, length: usize) -> &[AtomicU64] {
        // SAFETY: it is null, or stays mapped until `release`.
        match unsafe { self.long.load(Acquire).as_ref() } {
            Some(long) if length > size_of_val(&self.short) => long,
            _ => &self.short,
        }
    }

    /// Replaces the path. If it is the same already, readers notice nothing.
    #[inline(never)]
    pub fn set(&self, path: &[u8]) {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        if path.len() > size_of_val(&self.short) {
            sys::map_once(&self.long, size_of::<Long>());
        }
        let serial = || SERIAL.fetch_add(1, Relaxed);
        self.checksum.write(self.words(path.len()), path, serial);
    }

    /// Takes the path of `other`, and its key.
    pub fn copy_from(&self, other: &Self) {
        let copy = other.read();
        self.set(&copy);
        if copy.key != 0 {
            self.checksum.set_key(copy.key);
        }
    }

    /// A path that was set, and never a mixture of two.
    #[inline(always)]
    pub fn read(&self) -> PathCopy {
        static COPIES: Pool<u64> = Pool::new();
        let words = COPIES.take(LONG_WORDS);
        // SAFETY: the lease is for that many integers.
        let room = |words: &Lease<u64>| unsafe { words.block().cast().as_mut() };
        let (length, key) = words
            .as_ref()
            .and_then(|words| self.copy_to(room(words)))
            .unwrap_or_default();
        PathCopy {
            words: words.filter(|_| key != 0),
            length,
            key,
        }
    }

    /// Gives the length and the key.
    #[inline(never)]
    fn copy_to(&self, room: &mut [u64; LONG_WORDS]) -> Option<(usize, u64)> {
        (0..ATTEMPTS).find_map(|_| self.checksum.read(|length| self.words(length), room))
    }

    /// Frees the room for a long path.
    ///
    /// # Safety
    ///
    /// Nothing else is using this.
    pub unsafe fn release(&self) {
        let long = self.long.swap(null_mut(), AcqRel);
        if !long.is_null() {
            // SAFETY: it was mapped with this size, and the caller's promise.
            unsafe { sys::unmap(long.cast(), size_of::<Long>()) };
        }
    }
}

impl PathCopy {
    /// The key that stands for this path; 0 if there is none.
    pub fn key(&self) -> u64 {
        self.key
    }
}

impl Deref for PathCopy {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: `copy_to` has filled that many bytes of the lease.
        (self.words.as_ref()).map_or(UNKNOWN, |words| unsafe {
            slice::from_raw_parts(words.block().as_ptr().cast(), self.length)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;

    fn path(letter: u8, length: usize) -> Vec<u8> {
        (0..length).map(|at| letter + at as u8 % 7).collect()
    }

    #[test]
    fn a_path_of_any_length_is_read_back_and_copied_with_its_key() {
        let (shared, duplicate) = (SharedPath::default(), SharedPath::default());
        for length in (1..18).chain([159, 160, 161, PATH_BYTES - 1, 3]) {
            let (path, before) = (path(b'a', length), shared.key());
            shared.set(&path);
            let key = shared.key();
            assert_ne!(key, before);
            shared.set(&path);
            duplicate.copy_from(&shared);
            for copy in [shared.read(), duplicate.read()] {
                assert_eq!((&*copy, copy.key()), (&path[..], key));
            }
        }
    }

    #[test]
    fn a_reader_that_interrupts_the_writer_gets_no_mixture() {
        let shared = SharedPath::default();
        shared.set(&path(b'a', 40));
        shared.short[0].store(u64::from_le_bytes(*b"/another"), Relaxed);
        assert_eq!((&*shared.read(), shared.read().key()), (UNKNOWN, 0));
    }

    #[test]
    fn nor_does_one_that_races_with_it() {
        let (shared, paths) = (SharedPath::default(), [path(b'a', 30), path(b'A', 200)]);
        let turns = if cfg!(miri) { 10 } else { 20_000 };
        shared.set(&paths[0]);
        std::thread::scope(|scope| {
            scope.spawn(|| (0..turns).for_each(|turn| shared.set(&paths[turn % 2])));
            for _ in 0..turns {
                let copy = shared.read();
                assert!([&paths[0], &paths[1], UNKNOWN].contains(&&*copy));
            }
        });
        assert_eq!(*shared.read(), paths[1]);
    }
}
