//! Whether others may have the process's positions, and asking the kernel where those are.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32};

use wakeline_recorder::sys;

use super::seeks;

/// Changes whenever another process may have been given this one's descriptors. Never 0.
static SHARING_EPOCH: AtomicU32 = AtomicU32::new(1);

static HAS_UNSEEN_MOVES: AtomicBool = AtomicBool::new(false);

/// To be called both before and after anything that gives descriptors to another process.
pub fn note_sharing() {
    seeks::counters();
    SHARING_EPOCH.fetch_add(2, SeqCst);
}

/// To be called when the process gains a way to move any position unseen, now or later.
pub fn note_unseen_moves() {
    HAS_UNSEEN_MOVES.store(true, SeqCst);
    note_sharing();
}

pub(super) fn has_unseen_moves() -> bool {
    HAS_UNSEEN_MOVES.load(Relaxed)
}

/// To be read before an open, and passed to [`Position::open`](super::position::Position::open).
#[inline(always)]
pub fn sharing_epoch() -> u32 {
    SHARING_EPOCH.load(Relaxed)
}

pub(super) fn ask_position(fd: c_int) -> Option<u64> {
    // SAFETY: seeking by 0 changes nothing.
    let position = unsafe { sys::call(libc::SYS_lseek, [fd as usize, 0, libc::SEEK_CUR as usize]) };
    position.ok().map(|position| position as u64)
}

#[inline(never)]
pub(super) fn ask_size(fd: c_int) -> Option<u64> {
    sys::stat_at(fd, c"").map(|stat| stat.st_size as u64)
}
