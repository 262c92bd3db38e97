//! Reading the interpreter's memory, with or without believing its pointers.

use core::slice;

use crate::arch::{PAGE_SIZE, readable};

/// A way of reading. What it returns is valid while the frames that were walked stay suspended.
pub(crate) trait Memory {
    /// Whether the pointers that are followed may be stale or uninitialised.
    const IS_DOUBTED: bool;

    /// Whether these bytes can be read.
    fn has(&mut self, address: u64, length: usize) -> bool;

    /// # Safety
    /// Unless the memory is doubted, a `T` must be at `address`. Any bytes must be a valid `T`.
    #[inline(always)]
    unsafe fn read<T: Copy>(&mut self, address: u64) -> Option<T> {
        let is_there = (!Self::IS_DOUBTED || address.is_multiple_of(align_of::<T>() as u64))
            && self.has(address, size_of::<T>());
        // SAFETY: the address was checked, or the caller vouches for it.
        is_there.then(|| unsafe { (address as *const T).read_volatile() })
    }

    /// The field at `offset` in the structure at `base`.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    unsafe fn field<T: Copy>(&mut self, base: u64, offset: u64) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe { self.read(base.wrapping_add(offset)) }
    }

    /// # Safety
    /// Unless the memory is doubted, that many bytes must be at `address`.
    #[inline(always)]
    unsafe fn bytes(&mut self, address: u64, length: usize) -> Option<&'static [u8]> {
        // SAFETY: the range was checked, or the caller vouches for it.
        (self.has(address, length))
            .then(|| unsafe { slice::from_raw_parts(address as *const u8, length) })
    }
}

/// For a call that the interpreter made itself, at which point its structures are consistent.
pub(crate) struct Trusted;

impl Memory for Trusted {
    const IS_DOUBTED: bool = false;

    #[inline(always)]
    fn has(&mut self, _: u64, _: usize) -> bool {
        true
    }
}

/// For a call that may come from a signal handler. Each page costs a system call.
#[derive(Default)]
pub(crate) struct Doubted {
    readable_pages: [u64; 16],
}

/// No object that is read comes near this size; a stray length must not take seconds to refute.
const MAX_DOUBTED_BYTES: usize = 64 << 20;

impl Memory for Doubted {
    const IS_DOUBTED: bool = true;

    #[inline(never)]
    fn has(&mut self, address: u64, length: usize) -> bool {
        let last = address.checked_add(length.saturating_sub(1) as u64);
        let Some(last) = last.filter(|_| address >= PAGE_SIZE && length <= MAX_DOUBTED_BYTES)
        else {
            return false;
        };
        (address / PAGE_SIZE..=last / PAGE_SIZE).all(|page| {
            let known = &mut self.readable_pages[page as usize % self.readable_pages.len()];
            if *known != page && readable((page * PAGE_SIZE) as usize) {
                *known = page;
            }
            *known == page
        })
    }
}
