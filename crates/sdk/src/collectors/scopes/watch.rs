//! A thread's own gauges: their values and marks.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering};

use super::shared::{Level, MAX_GAUGES, Marks};

/// Watches are never freed or moved: when a thread ends, a later one takes its watch over.
pub(super) struct Watch {
    next: AtomicPtr<Watch>,
    is_spare: AtomicBool,
    /// How many threads have had it before.
    pub tenure: AtomicU64,
    pub marks: Marks,
    pub levels: [Level; MAX_GAUGES],
}

impl Watch {
    fn clear(&self) {
        self.tenure.fetch_add(1, Ordering::Relaxed);
        for level in &self.levels {
            level.value.store(0, Ordering::Relaxed);
            level.space.store(0, Ordering::Relaxed);
            level.capacity.store(0, Ordering::Relaxed);
        }
    }
}

static ALL: AtomicPtr<Watch> = AtomicPtr::new(null_mut());

struct Holder(Cell<Option<&'static Watch>>);

thread_local! {
    static OWN: Holder = const { Holder(Cell::new(None)) };
}

impl Drop for Holder {
    fn drop(&mut self) {
        let Some(watch) = self.0.take() else { return };
        watch.clear();
        watch.is_spare.store(true, Ordering::Release);
    }
}

fn all() -> impl Iterator<Item = &'static Watch> {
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
    /// A forked worker starts from 0, as a new thread does.
    extern "C" fn in_child() {
        all().for_each(Watch::clear);
    }
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.swap(true, Ordering::Relaxed) {
        // SAFETY: glibc removes the handler if its library is unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    // Not from the global allocator, which may itself be what changes a gauge.
    // SAFETY: the layout is not empty.
    let pointer = unsafe { System.alloc_zeroed(Layout::new::<Watch>()) }.cast::<Watch>();
    // SAFETY: zeros are a valid watch, and it is never freed.
    let watch = unsafe { pointer.as_ref() }?;
    _ = ALL.fetch_update(Ordering::AcqRel, Ordering::Acquire, |first| {
        watch.next.store(first, Ordering::Relaxed);
        Some(pointer)
    });
    Some(watch)
}
