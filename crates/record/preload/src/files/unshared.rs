//! Processes in which sharing memory and sharing descriptors have come apart.
//!
//! After `unshare(CLONE_FILES)` a number can be another file in each thread, and in the threads that
//! those start. After a `clone` with `CLONE_FILES` alone, another process opens and closes this
//! one's descriptors. Nothing that was remembered of a descriptor can then be trusted, so the kernel
//! is asked at every call, and each thread keeps the answer in a table of its own.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use wakeline_recorder::in_vfork_child;

use super::{has_one_thread, note_unseen_moves};

static IS_UNSHARED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_unshared() -> bool {
    IS_UNSHARED.load(Relaxed)
}

fn distrust_descriptors() {
    IS_UNSHARED.store(true, SeqCst);
    note_unseen_moves();
}

/// To be called before the calling thread takes a copy of the descriptors for itself.
pub fn before_unshare() {
    if !has_one_thread() && !in_vfork_child() {
        distrust_descriptors();
    }
}

/// To be called before a `clone`. The child of one that `is_like_vfork` gets a table of its own.
pub fn before_clone(flags: u64, is_like_vfork: bool) {
    let shares_memory = flags & libc::CLONE_VM as u64 != 0 && !is_like_vfork;
    if shares_memory {
        crate::sites::stop();
    }
    // libc does not count a thread that is made this way, so `before_unshare` would miss it.
    if shares_memory || flags & libc::CLONE_FILES as u64 != 0 {
        distrust_descriptors();
    }
}
