//! The ids that a segment has given to files or names, by their keys.

use core::ptr::NonNull;
use core::sync::atomic::{Ordering, compiler_fence};

use wakeline_unwind::heap;

use crate::segment::Segment;

const FIRST_CAPACITY: usize = 16;

/// A call buffer that cycles through more keys than this repeats their definitions in the spool.
const MAX_CAPACITY: usize = 1024;

/// An id within the segment that has this serial, packed to fit a
/// [`Stack::tag`](wakeline_unwind::Stack::tag). 0 is in no segment.
#[derive(Clone, Copy)]
pub(crate) struct Tag(pub u64);

impl Tag {
    pub fn new(segment: &Segment, id: u32) -> Self {
        Self(u64::from(segment.serial) << 32 | u64::from(id))
    }

    #[inline(always)]
    pub fn id_in(self, segment: &Segment) -> Option<u32> {
        ((self.0 >> 32) as u32 == segment.serial).then_some(self.0 as u32)
    }
}

/// Each key has one place, and takes it from an earlier one. If that happens, the next segment has
/// a larger table.
pub(super) struct Ids {
    entries: NonNull<(u64, Tag)>,
    /// One less than the capacity.
    mask: usize,
    is_crowded: bool,
}

impl Ids {
    pub fn new() -> Option<Self> {
        Some(Self {
            entries: heap::allocate(FIRST_CAPACITY)?,
            mask: FIRST_CAPACITY - 1,
            is_crowded: false,
        })
    }

    #[inline(always)]
    fn place(&self, key: u64) -> NonNull<(u64, Tag)> {
        // SAFETY: the index is below the capacity.
        unsafe { self.entries.add(key as usize & self.mask) }
    }

    #[inline(always)]
    pub fn get(&self, wanted: u64, segment: &Segment) -> Option<u32> {
        // SAFETY: zero bytes are a valid entry.
        let (key, tag) = unsafe { self.place(wanted).read() };
        tag.id_in(segment).filter(|_| key == wanted)
    }

    #[inline(always)]
    pub fn set(&mut self, key: u64, id: u32, segment: &Segment) {
        // SAFETY: zero bytes are a valid entry, and the table is this buffer's alone.
        unsafe {
            self.is_crowded |= self.place(key).read().1.id_in(segment).is_some();
            self.place(key).write((key, Tag::new(segment, id)));
        }
    }

    /// To be called between segments.
    pub fn fit(&mut self) {
        let capacity = 8 * (self.mask + 1);
        if core::mem::take(&mut self.is_crowded)
            && capacity <= MAX_CAPACITY
            && let Some(entries) = heap::allocate(capacity)
        {
            self.entries = entries;
            // A jump, or a fork by another thread, must never leave the mask without the entries.
            compiler_fence(Ordering::SeqCst);
            self.mask = capacity - 1;
        }
    }
}
