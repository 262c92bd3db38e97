//! A table for each thread, in a process whose threads need not share their descriptors.

use core::cell::Cell;
use core::ptr::{self, null_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use wakeline_recorder::sys;

use super::Table;

/// All-zero bytes are an empty one. It is never freed, but passes to the next thread whose
/// thread-local storage has the same address.
struct ThreadTable {
    owner: AtomicUsize,
    next: AtomicPtr<ThreadTable>,
    table: Table,
}

static ALL_TABLES: AtomicPtr<ThreadTable> = AtomicPtr::new(null_mut());

wakeline_recorder::zeroed_thread_local! {
    fn own() -> Cell<Option<&'static ThreadTable>> = unsafe "wakeline_thread_table"
}

/// The calling thread's table, unless there is no memory for one.
#[cold]
pub(super) fn thread_table() -> Option<&'static Table> {
    if own().get().is_none() {
        own().set(find_or_map(ptr::from_ref(&*own()).addr()));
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
        _ = ALL_TABLES.fetch_update(Release, Relaxed, |first| {
            fresh.next.store(first, Relaxed);
            Some(pointer.as_ptr())
        });
        Some(fresh)
    })
}
