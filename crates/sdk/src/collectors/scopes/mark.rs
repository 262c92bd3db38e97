//! High-water marks of a value that other threads change.
//!
//! Each watching thread has its own mark, which whoever changes the value raises. A changer writes
//! the value and then reads the marks; a watcher clears its mark and then reads the value. With a
//! fence between the two steps on both sides, at least one sees the other, so no peak is missed.

use super::atomic::{AtomicU64, Ordering, fence};

/// A mark is 0 until it has seen a value, and then that value plus 1.
fn raise(mark: &AtomicU64, value: u64) {
    let raised = value.saturating_add(1);
    // Reading first keeps the cache line shared, since few changes are new peaks.
    if mark.load(Ordering::Relaxed) < raised {
        mark.fetch_max(raised, Ordering::Relaxed);
    }
}

/// Tells the marks of a value that has just been written. `marks` must not have been started.
pub fn announce<'a>(value: u64, marks: impl Iterator<Item = &'a AtomicU64>) {
    fence(Ordering::SeqCst);
    marks.for_each(|mark| raise(mark, value));
}

/// Returns the peak since the last restart, and starts again from the current value.
pub fn restart(mark: &AtomicU64, current: impl FnOnce() -> Option<u64>) -> Option<u64> {
    let peak = mark.swap(0, Ordering::Relaxed);
    fence(Ordering::SeqCst);
    if let Some(value) = current() {
        raise(mark, value);
    }
    peak.checked_sub(1)
}
