//! What traced processes tell each other of positions and folders.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// The most calls in a [stretch](crate::ProcessEvent::StretchBegan).
pub const STRETCH_CALLS: u64 = 512;

/// Counts calls that change something, so that whoever remembers it can tell when to ask again.
#[repr(transparent)]
pub struct ChangeCounter(AtomicU32);

impl ChangeCounter {
    /// The word holds the calls in progress, and above them a count of those begun.
    const BEGUN: u32 = 1 << 12;

    /// To be called before such a call.
    #[inline(always)]
    pub fn begin(&self) {
        self.0.fetch_add(Self::BEGUN + 1, SeqCst);
    }

    /// To be called after it.
    #[inline(always)]
    pub fn end(&self) {
        self.0.fetch_sub(1, SeqCst);
    }

    /// A value that changes with each call; `None` while one is in progress.
    #[inline(always)]
    pub fn so_far(&self) -> Option<u32> {
        Some(self.0.load(SeqCst)).filter(|count| count.is_multiple_of(Self::BEGUN))
    }
}

/// Where a thread keeps the position of its [stretch](crate::ProcessEvent::StretchBegan).
#[repr(C, align(64))]
pub struct SharedPosition {
    /// Which stretch it is, and how that stands; 0 if there is none.
    pub state: AtomicU64,
    /// Where its latest call ended.
    pub offset: AtomicU64,
    /// Stands for the file and the open.
    pub sharers: AtomicU32,
}
