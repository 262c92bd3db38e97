//! What a program registers with a ring: files, which requests then name by an index, and the ring itself.
//!
//! Registered buffers need nothing, as a request still gives its length.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use wakeline_hash::mix;
use wakeline_recorder::{active, sys};

use super::ring::Handle;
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

/// How the kernel's `struct io_uring_rsrc_update` and its relatives begin.
#[repr(C)]
struct Update {
    /// An index, or the number of files.
    number: u32,
    flags: u32,
    data: usize,
}

/// The system call `io_uring_register`.
#[inline(always)]
pub fn register(
    fd: c_int,
    operation: u32,
    argument: usize,
    count: u32,
    real: impl FnOnce() -> isize,
) -> isize {
    let result = real();
    if result >= 0 && active() {
        sys::without_signals(|| registered(fd, operation, argument, count, result as u32));
    }
    result
}

fn registered(fd: c_int, operation: u32, argument: usize, count: u32, done: u32) -> Option<()> {
    const ON_REGISTERED_RING: u32 = 1 << 31;
    const FILES: u32 = 2;
    const UNREGISTER_FILES: u32 = 3;
    const FILES_UPDATE: u32 = 6;
    const FILES2: u32 = 13;
    const FILES_UPDATE2: u32 = 14;
    const RING_FDS: u32 = 20;
    // SAFETY: any bytes are integers.
    let update = |index: u32| unsafe {
        memory::read((argument as *const Update).wrapping_add(index as usize))
    };
    let files = || {
        Some(
            &Handle::new(fd, operation & ON_REGISTERED_RING != 0)
                .ring()?
                .files,
        )
    };
    match operation & !ON_REGISTERED_RING {
        FILES => files()?.update(0, argument, count),
        UNREGISTER_FILES => files()?.clear(),
        FILES_UPDATE | FILES_UPDATE2 => files()?.update(update(0)?.number, update(0)?.data, done),
        // Here the list comes a word later.
        // SAFETY: any bytes are an integer.
        FILES2 => files()?.update(
            0,
            unsafe { memory::read((argument as *const usize).wrapping_add(2)) }?,
            update(0)?.number,
        ),
        RING_FDS => {
            for it in (0..done).filter_map(update) {
                Handle::new(it.number as c_int, true)
                    .set(Handle::new(it.data as c_int, false).ring());
            }
        }
        _ => {}
    }
    Some(())
}
