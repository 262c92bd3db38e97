//! The start of a segment.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::{ProcessKey, RecordKind};

/// The first bytes of a slot that is open or closed. Encoded records follow.
#[repr(C)]
pub struct SegmentHeader {
    /// Unique in the spool, so that recovery can tell a sealed segment from its slot's next one.
    pub number: AtomicU64,
    /// The bytes of whole records after this header. One release store here publishes a record.
    pub committed: AtomicU32,
    /// The end of the last record that names a binary. The sealer reads this far at once, to get
    /// hold of the file before the job replaces or deletes it.
    pub binaries_end: AtomicU32,
    /// By kind, the records that have been published in this slot, in all its segments. They are
    /// counted apart from the records, so that the sealer's own count can be held against them.
    pub written: [AtomicU64; RecordKind::ALL.len()],
    /// Stands for the writer from its fork or `exec` to its next `exec`. Later ones are higher.
    pub image: AtomicU32,
    pid: AtomicU32,
    namespace: AtomicU32,
    generation: AtomicU32,
    birth: AtomicU64,
}

impl SegmentHeader {
    /// Where the records start.
    pub const BYTES: usize = size_of::<Self>();

    /// The process that writes it.
    pub fn writer(&self) -> ProcessKey {
        ProcessKey {
            pid: self.pid.load(Relaxed),
            namespace: self.namespace.load(Relaxed),
            generation: self.generation.load(Relaxed),
            birth: self.birth.load(Relaxed),
        }
    }

    /// To be called before the slot is opened.
    pub fn set_writer(&self, key: ProcessKey) {
        self.pid.store(key.pid, Relaxed);
        self.namespace.store(key.namespace, Relaxed);
        self.generation.store(key.generation, Relaxed);
        self.birth.store(key.birth, Relaxed);
    }
}
