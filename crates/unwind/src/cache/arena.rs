//! The cache's memory: anonymous mappings that never move, handed out in order.

use core::ptr::{self, NonNull};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

pub(super) const FIRST_CHUNK_BYTES: usize = 64 << 10;
/// Each further chunk doubles the total, up to 8 MiB.
const CHUNKS: usize = 8;

/// All-zero bytes are an empty arena.
///
/// A chunk is owned from the single store of its address, so a jump out of a signal handler at any
/// instruction can leak one, but cannot leave a dangling one.
pub(super) struct Arena {
    chunks: [*mut u8; CHUNKS],
    current: usize,
    used: usize,
}

fn chunk_bytes(index: usize) -> usize {
    FIRST_CHUNK_BYTES << index.saturating_sub(1)
}

impl Arena {
    pub(super) const fn new() -> Self {
        Self {
            chunks: [ptr::null_mut(); CHUNKS],
            current: 0,
            used: 0,
        }
    }

    /// Room for `bytes`, aligned to 16, or `None` at the limit or if the kernel refuses.
    /// Memory is zero on its first use and keeps its contents over a `rewind`.
    pub(super) fn allocate(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        let bytes = bytes.next_multiple_of(16);
        let (mut index, mut offset) = (self.current, self.used);
        while index < CHUNKS && offset + bytes > chunk_bytes(index) {
            (index, offset) = (index + 1, 0);
        }
        let chunk = self.chunks.get_mut(index)?;
        if chunk.is_null() {
            let access = ProtFlags::READ | ProtFlags::WRITE;
            // SAFETY: the kernel chooses the address, so no mapping is replaced.
            let mapped = unsafe {
                mmap_anonymous(
                    ptr::null_mut(),
                    chunk_bytes(index),
                    access,
                    MapFlags::PRIVATE,
                )
            };
            *chunk = mapped.ok()?.cast();
        }
        (self.current, self.used) = (index, offset + bytes);
        NonNull::new(chunk.wrapping_add(offset))
    }

    /// Moves `value` into the arena, where it is never dropped.
    pub(super) fn store<T>(&mut self, value: T) -> Option<NonNull<T>> {
        const { assert!(align_of::<T>() <= 16) };
        let place = self.allocate(size_of::<T>())?.cast();
        // SAFETY: the allocation has the size and the alignment.
        unsafe { place.write(value) };
        Some(place)
    }

    /// Takes back everything handed out, and keeps the mappings.
    pub(super) fn rewind(&mut self) {
        (self.current, self.used) = (0, 0);
    }

    /// Takes back everything handed out, and unmaps it.
    pub(super) fn release(&mut self) {
        self.rewind();
        for (index, chunk) in self.chunks.iter_mut().enumerate() {
            let start = core::mem::replace(chunk, ptr::null_mut());
            if !start.is_null() {
                // SAFETY: the arena mapped this range. Failure would only leak it.
                let _ = unsafe { munmap(start.cast(), chunk_bytes(index)) };
            }
        }
    }

    pub(super) fn mapped_bytes(&self) -> usize {
        (0..CHUNKS)
            .filter(|&index| !self.chunks[index].is_null())
            .map(chunk_bytes)
            .sum()
    }
}
