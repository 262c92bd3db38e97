//! What one thread last did to one file, which decides the class of its next call.

use wakeline_model::PathId;

use super::sums::WaitedShare;
use crate::group::{Class, LARGE_BYTES, TINY_FILE_BYTES};
use crate::load::BLOCK_BYTES;

/// No transfer ends here.
const UNKNOWN: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) path: PathId,
    /// Where the last read, and the last write, ended.
    ends: [u64; 2],
    /// From the end of the transfer before the last to the start of the last.
    gap: u64,
    /// Bytes that were read, and not written since.
    read: (u64, u64),
    /// The time of the seeks since the last transfer, which is charged to the next.
    pub(super) seek_ns: Option<u64>,
    /// The row of the last read, which filled the buffer of a stream.
    pub(super) reader: Option<u32>,
}

/// A read or a write that moved bytes.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) is_write: bool,
    pub(super) offset: Option<u64>,
    pub(super) bytes: u64,
    /// What the program asked for. A short read at the end of a file is not a small request.
    pub(super) size: u64,
    /// It is known to go on from an earlier transfer, whatever the cursor says.
    pub(super) continues: bool,
}

impl Cursor {
    #[inline]
    pub(super) fn new(path: PathId) -> Self {
        Self {
            path,
            ends: [UNKNOWN; 2],
            gap: UNKNOWN,
            read: (0, 0),
            seek_ns: None,
            reader: None,
        }
    }

    pub(super) fn reopen(&mut self) {
        *self = Self {
            ends: [0; 2],
            read: self.read,
            ..Self::new(self.path)
        };
    }

    pub(super) fn forget_reads(&mut self) {
        self.read = (0, 0);
    }

    #[inline]
    pub(super) fn classify(&mut self, transfer: Request) -> Class {
        let Request { is_write, size, .. } = transfer;
        let in_order = match size < BLOCK_BYTES {
            true => Class::Small,
            false => Class::Medium,
        };
        let Some(offset) = transfer.offset else {
            return if size < LARGE_BYTES {
                in_order
            } else {
                Class::Other
            };
        };
        let end = offset.saturating_add(transfer.bytes);
        let follows = transfer.continues || self.ends.contains(&offset);
        let last_end = std::mem::replace(&mut self.ends[usize::from(is_write)], end);
        let gap = offset.wrapping_sub(last_end);
        let last_gap = std::mem::replace(&mut self.gap, gap);

        let (from, to) = self.read;
        if is_write {
            self.forget_reads();
        } else if from <= offset && end <= to {
            return Class::Reread;
        } else if from <= end && offset <= to {
            self.read = (from.min(offset), to.max(end));
        } else {
            self.read = (offset, end);
        }

        let is_first = !follows && last_end == UNKNOWN;
        match size {
            LARGE_BYTES.. if offset.is_multiple_of(BLOCK_BYTES) => Class::Large,
            LARGE_BYTES.. if follows || is_first => Class::Misaligned,
            LARGE_BYTES.. => Class::MisalignedJump,
            ..BLOCK_BYTES if is_first && offset > 0 => Class::SmallUnplaced,
            _ if is_first => Class::Other,
            _ if follows => in_order,
            _ if gap == last_gap => Class::Stride,
            _ => Class::Jump,
        }
    }
}

/// The time from an open to its close, apart from transfers after the first.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenFile {
    /// The row of the open, which is charged for all this.
    pub(super) opener: usize,
    pub(super) metadata_ns: u64,
    pub(super) waited: WaitedShare,
    pub(super) lookups: u8,
    /// A listing has begun that shows no sign of where it ends.
    pub(super) is_listing: bool,
    pub(super) first_transfer: Option<FirstTransfer>,
    /// Its bytes can move unseen.
    pub(super) is_mapped: bool,
    /// No transfer has followed its last duplicate, whose bytes may move after the close.
    pub(super) is_handed_on: bool,
    pub(super) bytes: u64,
    pub(super) creates: bool,
    pub(super) wrote: bool,
}

/// An open's first transfer, until it is known whether the file is tiny.
#[derive(Clone, Copy)]
pub(super) struct FirstTransfer {
    pub(super) row: usize,
    pub(super) class: Class,
    pub(super) bytes: u64,
    pub(super) duration_ns: u64,
}

impl OpenFile {
    pub(super) fn class_at_close(&self) -> Class {
        match self.bytes {
            _ if self.is_mapped || self.is_handed_on => Class::Open,
            0 if self.creates => Class::TinyOpen,
            1..=TINY_FILE_BYTES => Class::TinyOpen,
            // Truncating and closing such a file is work that its bytes need.
            1.. if self.wrote => Class::Other,
            _ => Class::Open,
        }
    }
}
