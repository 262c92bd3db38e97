//! Telling a pid namespace from an earlier one with the same inode.
//!
//! The kernel reuses an inode within milliseconds, and start times are coarser than that. So the
//! first processes of two short-lived containers could not be told apart without this.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Each word has an inode in its high half and a count in its low half, and keeps its inode for
/// good. Inodes that find no word have the count 0.
#[repr(transparent)]
pub struct Namespaces([AtomicU64; 256]);

impl Namespaces {
    /// To be called by the first process of a namespace, before any other is there.
    pub fn begin(&self, inode: u32) {
        let count = |word: u64| match word {
            0 => Some(u64::from(inode) << 32 | 1),
            _ => ((word >> 32) as u32 == inode).then_some(word + 1),
        };
        _ = (self.0.iter()).any(|word| word.fetch_update(Relaxed, Relaxed, count).is_ok());
    }

    /// How many namespaces of the run have had this inode.
    pub fn generation(&self, inode: u32) -> u32 {
        let words = self.0.iter().map(|word| word.load(Relaxed));
        let mut words = words.take_while(|word| *word != 0);
        words.find(|word| (word >> 32) as u32 == inode).unwrap_or(0) as u32
    }
}
