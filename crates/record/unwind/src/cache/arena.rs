//! The cache's memory: chunks of the heap that never move, handed out in order.

use core::ptr::{self, NonNull};

use crate::heap;

/// Enough for a thread that makes its calls from one or two places.
const FIRST_CHUNK_BYTES: usize = 4 << 10;
/// Each further chunk doubles the total, up to 8 MiB.
const CHUNKS: usize = 12;
pub(super) const LAST_CHUNK_BYTES: usize = chunk_bytes(CHUNKS - 1);

/// The arena has no room.
pub struct Full;

/// All-zero bytes are an empty arena.
///
/// A chunk is owned from the single store of its address, so a jump out of a signal handler at any
/// instruction can leak one, but cannot leave a dangling one.
pub struct Arena {
    chunks: [*mut u8; CHUNKS],
    current: usize,
    used: usize,
}

const fn chunk_bytes(index: usize) -> usize {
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
    pub fn allocate(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        let bytes = bytes.next_multiple_of(16);
        let (mut index, mut offset) = (self.current, self.used);
        while index < CHUNKS && offset + bytes > chunk_bytes(index) {
            (index, offset) = (index + 1, 0);
        }
        let chunk = self.chunks.get_mut(index)?;
        if chunk.is_null() {
            *chunk = heap::allocate(chunk_bytes(index))?.as_ptr();
        }
        (self.current, self.used) = (index, offset + bytes);
        NonNull::new(chunk.wrapping_add(offset))
    }

    /// Moves `value` into the arena, where it is never dropped.
    pub fn store<T>(&mut self, value: T) -> Option<NonNull<T>> {
        const { assert!(align_of::<T>() <= 16) };
        let place = self.allocate(size_of::<T>())?.cast();
        // SAFETY: the allocation has the size and the alignment.
        unsafe { place.write(value) };
        Some(place)
    }

    /// Takes back everything handed out, and keeps the chunks.
    pub(super) fn rewind(&mut self) {
        (self.current, self.used) = (0, 0);
    }

    pub(super) fn held_bytes(&self) -> usize {
        (0..CHUNKS)
            .filter(|&index| !self.chunks[index].is_null())
            .map(chunk_bytes)
            .sum()
    }
}
