//! A ring's registered files, which requests name by an index.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use wakeline_hash::mix;

use crate::files::{self, Descriptor};
use crate::keyed::Keyed;
use crate::memory;

/// The kernel allows no more. As many indexes again are free for other uses.
pub const MOST_FILES: u32 = 1 << 20;

pub struct Slot {
    pub file: Descriptor,
    pub appends: AtomicBool,
}

// SAFETY: zero bytes are a descriptor that is not known.
static SLOTS: Keyed<Slot> = unsafe { Keyed::zeroed() };

/// A ring's table of files. For the kernel's indexes and for the others, it holds how far they have been used.
pub struct Files([AtomicU32; 2]);

impl Files {
    fn key(&self, index: u32) -> usize {
        mix(mix(0, ptr::from_ref(self).addr() as u64), index.into()) as usize | 1
    }

    pub fn get(&self, index: u32) -> Option<&'static Slot> {
        let slot: &Slot = SLOTS.find(self.key(index)).next()?;
        slot.file.is_known().then_some(slot)
    }

    /// The slot, to be given a new file.
    pub fn fresh(&self, index: u32) -> Option<&'static Slot> {
        let key = self.key(index);
        self.0
            .get((index / MOST_FILES) as usize)?
            .fetch_max(index + 1, Relaxed);
        Some(SLOTS.find(key).next().or_else(|| SLOTS.insert(key))?)
    }

    pub fn forget(&self, index: u32) {
        self.get(index).inspect(|slot| slot.file.forget());
    }

    pub fn clear(&self) {
        for (first, end) in [0, MOST_FILES].into_iter().zip(&self.0) {
            (first..end.swap(0, Relaxed)).for_each(|index| self.forget(index));
        }
    }

    /// Enters `count` descriptors from the program's `list`, from index `first` on.
    #[inline(never)]
    pub fn update(&self, first: u32, list: usize, count: u32) {
        const SKIP: c_int = -2;
        // SAFETY: it is an argument of the call in progress.
        let list = unsafe { memory::bytes(list as _, count as usize * size_of::<c_int>()) };
        let numbers = list
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .map(|bytes| c_int::from_ne_bytes(*bytes));
        for (index, fd) in (first..u32::MAX).zip(numbers).filter(|it| it.1 != SKIP) {
            self.forget(index);
            if let Some(file) = (fd >= 0).then(|| files::known(fd)).flatten()
                && let Some(slot) = self.fresh(index)
            {
                slot.appends.store(file.position.appends(), Relaxed);
                slot.file.copy_name(file);
            }
        }
    }
}
