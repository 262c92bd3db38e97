//! Blocks that are taken and given back, so that there are only as many as are in use at once.

use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::regions::{ALIGNMENT, allocate};

/// The low bits of a link are a block's address over its alignment; addresses have 48 bits.
const ADDRESS_BITS: u32 = 48 - ALIGNMENT.ilog2();
const ADDRESS_MASK: u64 = (1 << ADDRESS_BITS) - 1;

/// Comes before each block, and links a spare one to the next.
#[repr(align(64))]
struct Header(AtomicU64);

/// A list of spare blocks. A block starts as zero bytes, and keeps what its last user left.
pub struct Pool<T> {
    /// The high bits count changes, so that a block which was taken and given back meanwhile does
    /// not pass for an unchanged list.
    first: AtomicU64,
    blocks: PhantomData<fn() -> T>,
}

fn header_at(link: u64) -> Option<NonNull<Header>> {
    let address = (link & ADDRESS_MASK) as usize * ALIGNMENT;
    NonNull::new(ptr::with_exposed_provenance_mut(address))
}

fn replacing(first: u64, link: u64) -> u64 {
    (first | ADDRESS_MASK).wrapping_add(1) | link & ADDRESS_MASK
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Pool<T> {
    /// An empty pool.
    pub const fn new() -> Self {
        Self {
            first: AtomicU64::new(0),
            blocks: PhantomData,
        }
    }

    /// A block that was given back, if there is one.
    #[inline(always)]
    pub fn spare(&self) -> Option<Lease<'_, T>> {
        let taken = self.first.fetch_update(AcqRel, Acquire, |first| {
            // SAFETY: a header is never freed, and is only ever used as one.
            let next = unsafe { header_at(first)?.as_ref() }.0.load(Relaxed);
            Some(replacing(first, next))
        });
        let header = header_at(taken.ok()?)?;
        Some(Lease { pool: self, header })
    }

    /// A new block of `count` values, which must be the same number for all blocks of this pool.
    #[inline(always)]
    pub fn add(&self, count: usize) -> Option<Lease<'_, T>> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let header = allocate(1 + (count * size_of::<T>()).div_ceil(ALIGNMENT))?;
        Some(Lease { pool: self, header })
    }

    /// A spare block, or else a new one, as for [`Self::add`].
    #[inline(always)]
    pub fn take(&self, count: usize) -> Option<Lease<'_, T>> {
        self.spare().or_else(|| self.add(count))
    }

    /// Undoes [`Lease::keep`].
    ///
    /// # Safety
    /// `block` was kept from this pool, and is not used again.
    pub unsafe fn give_back(&self, block: NonNull<T>) {
        // SAFETY: a block follows its header.
        let header = unsafe { block.cast::<Header>().sub(1) };
        drop(Lease { pool: self, header });
    }
}

/// The sole use of a block, until this is dropped.
pub struct Lease<'a, T> {
    pool: &'a Pool<T>,
    header: NonNull<Header>,
}

impl<T> Lease<'_, T> {
    /// The block's first value.
    #[inline(always)]
    pub fn block(&self) -> NonNull<T> {
        // SAFETY: a block follows its header.
        unsafe { self.header.add(1).cast() }
    }

    /// The same, for use until [`Pool::give_back`].
    pub fn keep(self) -> NonNull<T> {
        ManuallyDrop::new(self).block()
    }
}

impl<T> Drop for Lease<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        let link = (self.header.as_ptr().expose_provenance() / ALIGNMENT) as u64;
        _ = self.pool.first.fetch_update(AcqRel, Relaxed, |first| {
            // SAFETY: a header is never freed.
            unsafe { self.header.as_ref() }.0.store(first, Relaxed);
            Some(replacing(first, link))
        });
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::Pool;

    #[test]
    fn a_block_has_one_user_and_is_used_again() {
        const THREADS: usize = 4;
        const TURNS: u64 = 200_000;
        let pool = Pool::<u64>::new();
        let count = || {
            for _ in 0..TURNS {
                for lease in [pool.take(1).unwrap(), pool.take(1).unwrap()] {
                    // SAFETY: the lease is for one zeroed integer.
                    unsafe { *lease.block().as_ptr() += 1 };
                }
            }
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(count)));
        // SAFETY: as above.
        let counts = core::iter::from_fn(|| Some(unsafe { pool.spare()?.keep().read() }));
        let counts: std::vec::Vec<_> = counts.collect();
        assert!(counts.len() <= 2 * THREADS);
        assert_eq!(counts.iter().sum::<u64>(), 2 * THREADS as u64 * TURNS);
    }
}
