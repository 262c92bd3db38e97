//! A list of the loaded modules that is read without a lock, for a glibc older than 2.35.
//!
//! There the loader lists them only under a lock, which every C++ exception takes as well. A child
//! that was forked while another thread held it would wait for ever.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::loaded::{LoadedModule, first_module_where};
use crate::heap::Lazy;
use crate::pages::readable;

/// Further modules are found with the lock.
const CAPACITY: usize = 2048;

struct Slot {
    start: AtomicU64,
    /// 0 while the slot is free.
    end: AtomicU64,
    is_current: AtomicBool,
    module: UnsafeCell<MaybeUninit<LoadedModule>>,
}

// SAFETY: `module` is written under the loader's lock while the slot is free, and otherwise read
// only for an address in that module, which the caller keeps loaded.
unsafe impl Sync for Slot {}

// SAFETY: zero bytes are a free slot.
static SLOTS: Lazy<[Slot; CAPACITY]> = unsafe { Lazy::zeroed() };
static USED: AtomicUsize = AtomicUsize::new(0);
static MUST_NOT_LOCK: AtomicBool = AtomicBool::new(false);

fn slots() -> impl Iterator<Item = &'static Slot> {
    (SLOTS.existing().into_iter().flatten()).take(USED.load(Acquire))
}

impl Slot {
    fn spanning(&self, address: u64) -> Option<LoadedModule> {
        let end = self.end.load(Acquire);
        // Read again, in case the start is already that of the slot's next module.
        let spans =
            (self.start.load(Acquire)..end).contains(&address) && self.end.load(Acquire) == end;
        // SAFETY: see `Sync`.
        spans.then(|| unsafe { (*self.module.get()).assume_init() })
    }
}

pub(crate) fn find(address: u64) -> Option<LoadedModule> {
    (slots().filter_map(|slot| slot.spanning(address))).find(|module| module.holds(address))
}

/// Whether a module that is not listed may be looked for with the loader's lock.
pub(crate) fn may_lock() -> bool {
    !MUST_NOT_LOCK.load(Relaxed)
}

pub(crate) fn after_fork() {
    MUST_NOT_LOCK.store(USED.load(Relaxed) != 0, Relaxed);
}

pub(super) fn refresh() {
    // The outer search holds the lock throughout.
    first_module_where(&|_| {
        slots().for_each(|slot| slot.is_current.store(false, Relaxed));
        first_module_where(&|module| {
            // glibc unloads these without `dlclose`.
            if !module.name.windows(7).any(|part| part == b"/gconv/") {
                enter(module);
            }
            false
        });
        (slots().filter(|slot| !slot.is_current.load(Relaxed)))
            .for_each(|slot| slot.end.store(0, Release));
        true
    });
}

pub(super) fn never_lock() {
    MUST_NOT_LOCK.store(true, Relaxed);
}

/// The caller holds the loader's lock, or is the only thread.
pub(super) fn enter(module: &LoadedModule) -> Option<()> {
    let is_same = |slot: &&Slot| slot.spanning(module.start).is_some_and(|it| it.is(module));
    if let Some(slot) = slots().find(is_same) {
        slot.is_current.store(true, Relaxed);
        return Some(());
    }
    let is_free = |(_, slot): &(usize, &Slot)| slot.end.load(Relaxed) == 0;
    let (index, slot) = SLOTS.get()?.iter().enumerate().find(is_free)?;
    // SAFETY: see `Sync`.
    unsafe { (*slot.module.get()).write(*module) };
    slot.is_current.store(true, Relaxed);
    slot.start.store(module.start, Release);
    slot.end.store(module.end, Release);
    USED.fetch_max(index + 1, Release);
    Some(())
}

/// Takes no lock, as a `dlclose` that unloads nothing takes none.
pub fn forget_unloaded() {
    for slot in slots() {
        let end = slot.end.load(Acquire);
        if end != 0 && !readable(slot.start.load(Acquire) as usize) {
            let _ = slot.end.compare_exchange(end, 0, Release, Relaxed);
        }
    }
}
