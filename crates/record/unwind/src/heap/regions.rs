//! Blocks that are cut from a few mappings, and never freed.

use core::iter::successors;
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use rustix::mm::{self, MapFlags, MremapFlags, ProtFlags};

use crate::pages::page_size;
use crate::valgrind;

/// A cache line, so that the blocks of two threads never share one.
pub(super) const ALIGNMENT: usize = 64;

/// Enough for a program with one thread.
const FIRST_REGION_BYTES: usize = 392 << 10;

/// The start of a mapping, whose blocks follow.
struct Region {
    older: *mut Region,
    bytes: usize,
    /// The size of this region and all older ones.
    total: usize,
    used: AtomicUsize,
}

static NEWEST: AtomicPtr<Region> = AtomicPtr::new(ptr::null_mut());

fn from(newest: *mut Region) -> impl Iterator<Item = NonNull<Region>> {
    // SAFETY: a region is complete before it is listed, and is never unmapped.
    successors(NonNull::new(newest), |at| unsafe {
        NonNull::new(at.as_ref().older)
    })
}

/// The addresses of the heap.
pub fn regions() -> impl Iterator<Item = Range<usize>> {
    from(NEWEST.load(Acquire)).map(|at| {
        // SAFETY: as in `from`.
        at.addr().get()..at.addr().get() + unsafe { at.as_ref() }.bytes
    })
}

/// A zeroed mapping of its own, which does not count as locked memory.
#[inline(always)]
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    let size = page_size();
    let access = ProtFlags::READ | ProtFlags::WRITE;
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // After `mlockall` a new mapping is locked, but one that grows stays as it is.
    // SAFETY: the kernel chooses the addresses, and only the new mapping is changed.
    let start = unsafe {
        let page = mm::mmap_anonymous(ptr::null_mut(), size, access, flags).ok()?;
        let _ = mm::munlock(page, size);
        let grown = mm::mremap(page, size, bytes, MremapFlags::MAYMOVE);
        grown.inspect_err(|_| _ = mm::munmap(page, size)).ok()?
    };
    valgrind::ignore_races(start.addr(), bytes);
    NonNull::new(start.cast())
}

/// Zeroed room for `count` values, for good. `None` if the kernel refuses.
#[inline(always)]
pub fn allocate<T>(count: usize) -> Option<NonNull<T>> {
    const { assert!(align_of::<T>() <= ALIGNMENT) };
    Some(cut((count * size_of::<T>()).next_multiple_of(ALIGNMENT))?.cast())
}

#[inline(never)]
fn cut(bytes: usize) -> Option<NonNull<u8>> {
    loop {
        let newest = NEWEST.load(Acquire);
        for at in from(newest) {
            // SAFETY: as in `from`.
            let region = unsafe { at.as_ref() };
            let after = |used| Some(used + bytes).filter(|end| *end <= region.bytes);
            if let Ok(offset) = region.used.fetch_update(Relaxed, Relaxed, after) {
                // SAFETY: the block lies within the region.
                return Some(unsafe { at.cast().add(offset) });
            }
        }
        // Growing by a fraction keeps both the number of regions and the unused part small.
        // SAFETY: as in `from`.
        let total = unsafe { newest.as_ref() }.map_or(0, |region| region.total);
        let size = (total / 8).max(FIRST_REGION_BYTES).max(ALIGNMENT + bytes);
        let size = size.next_multiple_of(page_size());
        let fresh = map(size)?.cast::<Region>().as_ptr();
        // SAFETY: the mapping is new, and is removed only if it was never listed.
        unsafe {
            fresh.write(Region {
                older: newest,
                bytes: size,
                total: total + size,
                used: AtomicUsize::new(ALIGNMENT),
            });
            if (NEWEST.compare_exchange(newest, fresh, AcqRel, Relaxed)).is_err() {
                let _ = mm::munmap(fresh.cast(), size);
            }
        }
    }
}

/// A value that takes no memory until it is needed, and then starts as zero bytes. All-zero bytes
/// are one that has not been needed.
pub struct Lazy<T>(AtomicPtr<T>);

impl<T> Lazy<T> {
    /// # Safety
    /// Zero bytes are a valid `T`, and threads share it only as far as `T` allows.
    pub const unsafe fn zeroed() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// The value, if it has been needed.
    #[inline(always)]
    pub fn existing(&self) -> Option<&T> {
        // SAFETY: the pointer is null, or leads to a block that is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// The value, unless there is no memory for it.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.existing().or_else(|| self.create())
    }

    #[cold]
    fn create(&self) -> Option<&T> {
        let fresh = allocate::<T>(1)?.as_ptr();
        // A thread that loses this race leaves its block unused.
        let _ = (self.0).compare_exchange(ptr::null_mut(), fresh, AcqRel, Acquire);
        self.existing()
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    #[test]
    fn blocks_are_zeroed_and_apart_and_come_from_few_regions() {
        const WORDS: usize = 500;
        let fill = |mark: u64| {
            let blocks = (0..2000).map(|_| {
                // SAFETY: the block has that many words, and is this thread's alone.
                let block = unsafe { super::allocate::<[u64; WORDS]>(1).unwrap().as_mut() };
                assert_eq!(core::mem::replace(block, [mark; WORDS]), [0; WORDS]);
                &*block
            });
            let blocks: Vec<_> = blocks.collect();
            assert!(blocks.iter().all(|block| **block == [mark; WORDS]));
        };
        std::thread::scope(|scope| {
            for mark in 1..=4 {
                scope.spawn(move || fill(mark));
            }
        });
        assert!(super::regions().count() < 50);
    }
}
