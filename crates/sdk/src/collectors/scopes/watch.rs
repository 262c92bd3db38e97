//! A thread's marks, which other threads raise, and its own gauges' values.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering};

pub(super) const MAX_GAUGES: usize = 256;

/// A gauge's state. All zeros is one that was never changed.
#[derive(Default)]
pub(super) struct Level {
    pub value: AtomicU64,
    /// The recorder's generation at the last change. A gauge shows only in that one.
    pub generation: AtomicU32,
    /// The capacity plus 1, or 0 if it has none.
    pub capacity: AtomicU64,
}

/// Watches are never freed or moved: when a thread ends, a later one takes its watch over.
pub(super) struct Watch {
    next: AtomicPtr<Watch>,
    is_spare: AtomicBool,
    pub marks: [AtomicU64; MAX_GAUGES],
    pub levels: [Level; MAX_GAUGES],
}

static ALL: AtomicPtr<Watch> = AtomicPtr::new(null_mut());

struct Holder(Cell<Option<&'static Watch>>);

thread_local! {
    static OWN: Holder = const { Holder(Cell::new(None)) };
}

impl Drop for Holder {
    fn drop(&mut self) {
        let Some(watch) = self.0.take() else { return };
        for level in &watch.levels {
            level.value.store(0, Ordering::Relaxed);
            level.generation.store(0, Ordering::Relaxed);
            level.capacity.store(0, Ordering::Relaxed);
        }
        watch.is_spare.store(true, Ordering::Release);
    }
}

/// Every watch. Nothing is read until the first is asked for.
pub(super) fn all() -> impl Iterator<Item = &'static Watch> {
    let mut link = &ALL;
    std::iter::from_fn(move || {
        // SAFETY: a link is null or points to a watch, and watches are never freed.
        let watch = unsafe { link.load(Ordering::Acquire).as_ref() }?;
        link = &watch.next;
        Some(watch)
    })
}

/// This thread's watch; `None` while the thread is torn down, or without memory.
pub(super) fn own() -> Option<&'static Watch> {
    let get = |holder: &Holder| {
        if holder.0.get().is_none() {
            let take = |watch: &&Watch| watch.is_spare.swap(false, Ordering::Acquire);
            holder.0.set(all().find(take).or_else(create));
        }
        holder.0.get()
    };
    OWN.try_with(get).ok()?
}

fn create() -> Option<&'static Watch> {
    // Not from the global allocator, which may itself be what changes a gauge.
    // SAFETY: the layout is not empty.
    let pointer = unsafe { System.alloc_zeroed(Layout::new::<Watch>()) }.cast::<Watch>();
    // SAFETY: zeros are a valid watch, and it is never freed.
    let watch = unsafe { pointer.as_ref() }?;
    ALL.update(Ordering::AcqRel, Ordering::Acquire, |first| {
        watch.next.store(first, Ordering::Relaxed);
        pointer
    });
    Some(watch)
}
