//! How a segment passes from its writer to its readers: a slot's state, and the segment's header.
//!
//! The readers are the sealer, which alone frees slots, and a recovery that may run beside it. The
//! tests compile this file again over `loom`'s primitives, which is why those come from the parent
//! module.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{AtomicU8, AtomicU32, AtomicU64, ProcessKey, RecordKind, Slot, fence};

/// The life of a slot. A recorder takes it from `Free` to `Closed`, and the sealer back to `Free`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum SlotState {
    /// Unused.
    Free,
    /// Taken, but its segment header is not written yet.
    Claimed,
    /// Being appended to.
    Open,
    /// Finished, and waiting to be sealed.
    Closed,
}

/// Holds a [`SlotState`].
#[derive(Default)]
#[repr(transparent)]
pub struct StateCell(AtomicU8);

impl StateCell {
    /// Takes the slot if it is free.
    #[inline]
    pub fn claim(&self) -> bool {
        let (free, claimed) = (SlotState::Free as u8, SlotState::Claimed as u8);
        let is_ours = self.0.load(Relaxed) == free
            && (self.0.compare_exchange(free, claimed, Acquire, Relaxed)).is_ok();
        if is_ours {
            // Whoever still copies the last segment, and sees a byte of the next, sees the claim.
            fence(Release);
        }
        is_ours
    }

    /// Moves the slot on, after all that was written to it or read from it.
    #[inline]
    pub fn set(&self, state: SlotState) {
        self.0.store(state as u8, Release);
    }

    /// The present state.
    pub fn get(&self) -> SlotState {
        match self.0.load(Acquire) {
            0 => SlotState::Free,
            2 => SlotState::Open,
            3 => SlotState::Closed,
            _ => SlotState::Claimed,
        }
    }

    /// Whether the slot is open or closed.
    pub fn holds_segment(&self) -> bool {
        matches!(self.get(), SlotState::Open | SlotState::Closed)
    }
}

/// The first bytes of a slot that is open or closed. Encoded records follow.
#[derive(Default)]
#[repr(C)]
pub struct SegmentHeader {
    number: AtomicU64,
    /// The bytes of whole records after this header. One release store here publishes a record.
    committed: AtomicU32,
    binaries_end: AtomicU32,
    /// By kind, the records that have been published in this slot, in all its segments. They are
    /// counted apart from the records, so that the sealer's own count can be held against them.
    ///
    /// A count rises after its records are published and falls before they are withdrawn, so a
    /// writer that is killed never leaves it too high.
    pub written: [AtomicU64; RecordKind::ALL.len()],
    image: AtomicU32,
    pid: AtomicU32,
    namespace: AtomicU32,
    generation: AtomicU32,
    birth: AtomicU64,
}

/// A segment as it is in its slot at one moment.
#[derive(Clone, Copy)]
pub struct SegmentInfo {
    /// Where it is.
    pub slot: Slot,
    /// Whether its writer has finished it.
    pub closed: bool,
    /// Unique in the spool, so that recovery can tell a sealed segment from its slot's next one.
    pub number: u64,
    /// The process that writes it.
    pub writer: ProcessKey,
    /// Stands for the writer from its fork or `exec` to its next `exec`. Later ones are higher.
    pub image: u32,
    /// The bytes of its published records.
    pub bytes: usize,
    /// The end of the last record that names a binary. The sealer reads this far at once, to get
    /// hold of the file before the job replaces or deletes it.
    pub binaries_end: usize,
}

impl SegmentInfo {
    /// Each process's segments together and in order, which makes the largest blocks.
    pub fn order(&self) -> (u32, u64) {
        (self.image, self.number)
    }
}

impl SegmentHeader {
    /// Where the records start.
    pub const BYTES: usize = size_of::<Self>();
    /// Where the length of the published records is, in 32 bits.
    pub const COMMITTED_AT: usize = core::mem::offset_of!(Self, committed);

    /// Starts a segment in a slot that has been claimed, and is to be opened next.
    #[inline]
    pub fn start(&self, number: u64, writer: ProcessKey, image: u32) {
        self.committed.store(0, Relaxed);
        self.binaries_end.store(0, Relaxed);
        self.image.store(image, Relaxed);
        self.pid.store(writer.pid, Relaxed);
        self.namespace.store(writer.namespace, Relaxed);
        self.generation.store(writer.generation, Relaxed);
        self.birth.store(writer.birth, Relaxed);
        // A recovery may be describing the slot, having found the last segment there.
        self.number.store(number, Release);
    }

    /// Publishes the first `bytes` of records.
    #[inline(always)]
    pub fn publish(&self, bytes: usize) {
        self.committed.store(bytes as u32, Release);
    }

    /// The same, if the new ones count as `records` of this kind.
    #[inline(always)]
    pub fn publish_counted(&self, bytes: usize, kind: RecordKind, records: u64) {
        self.publish(bytes);
        let count = &self.written[kind as usize];
        count.store(count.load(Relaxed).wrapping_add(records), Release);
    }

    /// The same, if the new one withdraws a record of this kind.
    #[inline(always)]
    pub fn publish_withdrawal(&self, bytes: usize, kind: RecordKind) {
        let count = &self.written[kind as usize];
        count.store(count.load(Relaxed).wrapping_sub(1), Relaxed);
        self.publish(bytes);
    }

    /// The same, if the last one names a binary.
    #[inline]
    pub fn publish_binaries(&self, bytes: usize) {
        self.publish(bytes);
        self.binaries_end.store(bytes as u32, Release);
    }

    /// Runs `read`, which gets at counts through the file. Later copies have all that those count.
    pub fn read_counts<T>(read: impl FnOnce() -> T) -> T {
        let counts = read();
        fence(Acquire);
        counts
    }

    /// The segment in a slot that has been found to hold one. If the sealer frees it meanwhile, this
    /// is the next one or cannot be [copied](Self::copy).
    pub fn describe(&self, slot: Slot, state: &StateCell) -> SegmentInfo {
        SegmentInfo {
            slot,
            closed: state.get() == SlotState::Closed,
            number: self.number.load(Acquire),
            writer: ProcessKey {
                pid: self.pid.load(Relaxed),
                namespace: self.namespace.load(Relaxed),
                generation: self.generation.load(Relaxed),
                birth: self.birth.load(Relaxed),
            },
            image: self.image.load(Relaxed),
            bytes: self.committed.load(Relaxed) as usize,
            binaries_end: self.binaries_end.load(Acquire) as usize,
        }
    }

    /// Runs `copy` with the length of the published records. `None` if what it saw may not have been
    /// the segment with this number.
    pub fn copy<T>(
        &self,
        number: u64,
        state: &StateCell,
        copy: impl FnOnce(usize) -> T,
    ) -> Option<T> {
        let copied = copy(self.committed.load(Acquire) as usize);
        fence(Acquire);
        (state.holds_segment() && self.number.load(Relaxed) == number).then_some(copied)
    }
}
