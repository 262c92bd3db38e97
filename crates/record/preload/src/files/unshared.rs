//! Processes in which sharing memory and sharing descriptors have come apart.
//!
//! After `unshare(CLONE_FILES)` a number can be another file in each thread, and in the threads that
//! those start. After a `clone` with `CLONE_FILES` alone, another process opens and closes this
//! one's descriptors. Nothing that was remembered of a descriptor can then be trusted, so the kernel
//! is asked at every call, and each thread keeps the answer in a table of its own.

use core::cell::Cell;
use core::ptr::{self, null_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use wakeline_recorder::{in_vfork_child, sys};

use super::table::Table;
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

/// To be called before a `clone`, without `CLONE_VM` if the child gets the table of a `vfork`.
pub fn before_clone(flags: u64) {
    // libc does not count a thread that is made this way, so `before_unshare` would miss it.
    if flags & (libc::CLONE_VM | libc::CLONE_FILES) as u64 != 0 {
        distrust_descriptors();
    }
}

/// All-zero bytes are an empty one. It is never freed, but passes to the next thread whose
/// thread-local storage has the same address.
struct ThreadTable {
    owner: AtomicUsize,
    next: AtomicPtr<ThreadTable>,
    table: Table,
}

static ALL_TABLES: AtomicPtr<ThreadTable> = AtomicPtr::new(null_mut());

wakeline_recorder::zeroed_thread_local! {
    fn own() -> &Cell<Option<&'static ThreadTable>> = "wakeline_thread_table"
}

/// The calling thread's table, unless there is no memory for one.
#[cold]
pub(super) fn thread_table() -> Option<&'static Table> {
    if own().get().is_none() {
        own().set(find_or_map(ptr::from_ref(own()).addr()));
    }
    own().get().map(|own| &own.table)
}

fn find_or_map(owner: usize) -> Option<&'static ThreadTable> {
    // SAFETY: such pointers are null or point to a table, and those are never freed.
    let follow = |pointer: &AtomicPtr<ThreadTable>| unsafe { pointer.load(Acquire).as_ref() };
    let mut all = core::iter::successors(follow(&ALL_TABLES), |it| follow(&it.next));
    all.find(|it| it.owner.load(Relaxed) == owner).or_else(|| {
        let pointer = sys::map_zeroed(size_of::<ThreadTable>())?.cast::<ThreadTable>();
        // SAFETY: zero bytes are valid, and the mapping is never removed.
        let fresh = unsafe { pointer.as_ref() };
        fresh.owner.store(owner, Relaxed);
        ALL_TABLES.update(Release, Relaxed, |first| {
            fresh.next.store(first, Relaxed);
            pointer.as_ptr()
        });
        Some(fresh)
    })
}
