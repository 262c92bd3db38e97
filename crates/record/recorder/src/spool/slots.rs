//! Getting a slot of the spool: claiming and mapping one, or waiting for the sealer to free one.
//!
//! The program's address space and its number of mappings are limited. So a process maps only so
//! many slots one by one. After that it takes small ones, which it reaches through shared windows.

use core::ops::Range;
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use wakeline_spool_format::{
    Control, DropCause, MAX_SLOTS_IN_CLASS, SIZE_CLASSES, Slot, SlotState,
};

use crate::spool::{self, Spool};
use crate::sys::{self, call, page_size};

/// By size class, how many slots a process maps one by one.
const MOST_MAPPED: [usize; 3] = [64, 256, 256];
static MAPPED: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];

const SLOTS_IN_WINDOW: u32 = 64;

/// A sealer that frees no slot for this long is dead or stuck.
pub(crate) const TIMEOUT_NS: u64 = 10_000_000_000;
const SLEEP_NS: u64 = 100_000_000;

/// Mappings of runs of small slots, made on first use and never removed.
pub(crate) struct Windows([AtomicPtr<u8>; MAX_SLOTS_IN_CLASS as usize / SLOTS_IN_WINDOW as usize]);

fn window_extent(control: Control, window: u32) -> Range<u64> {
    let (geometry, first) = (control.geometry(), window * SLOTS_IN_WINDOW);
    let end = (first + SLOTS_IN_WINDOW).min(geometry.class_slots(0).end);
    geometry.extent(Slot(first)).start..geometry.extent(Slot(end.saturating_sub(1))).end
}

impl Windows {
    pub const fn new() -> Self {
        Self([const { AtomicPtr::new(null_mut()) }; _])
    }

    fn of(&self, slot: Slot) -> Option<&AtomicPtr<u8>> {
        self.0.get((slot.0 / SLOTS_IN_WINDOW) as usize)
    }

    fn reach(&self, spool: &Spool, control: Control, slot: Slot) -> Option<NonNull<u8>> {
        let window = self.of(slot)?;
        if window.load(Acquire).is_null() {
            let extent = window_extent(control, slot.0 / SLOTS_IN_WINDOW);
            let bytes = (extent.end - extent.start) as usize;
            let fresh = spool.map(control, extent)?.as_ptr();
            if (window.compare_exchange(null_mut(), fresh, AcqRel, Acquire)).is_err() {
                // SAFETY: mapped above, and never shared.
                unsafe { sys::unmap(fresh, bytes) };
            }
        }
        let within = (slot.0 % SLOTS_IN_WINDOW) as usize * control.geometry().slot_bytes(0);
        NonNull::new(window.load(Acquire).wrapping_add(within))
    }

    /// Lets go of a spool that has been sealed.
    #[cfg(feature = "hosted")]
    pub fn retire(&self, control: Control) {
        for (number, window) in (0..).zip(&self.0) {
            if let Some(start) = NonNull::new(window.load(Acquire)) {
                let extent = window_extent(control, number);
                // SAFETY: it is our mapping, and nothing reads what is written there any more.
                unsafe { spool::blank(start.addr().get(), (extent.end - extent.start) as usize) };
            }
        }
    }
}

/// How a claimed slot is mapped.
#[derive(Clone, Copy)]
pub(crate) struct Mapping {
    pub slot: Slot,
    pub address: NonNull<u8>,
    class: u8,
    is_in_window: bool,
}

impl Mapping {
    /// Claims a slot larger than `too_small` bytes, of the class `preferred` if it can, and makes
    /// sure that storing to it cannot raise `SIGBUS`.
    pub fn claim(
        spool: &Spool,
        control: Control,
        preferred: usize,
        too_small: usize,
    ) -> Result<Self, DropCause> {
        let is_affordable = |class: &usize| {
            let mapped = MAPPED[*class].load(Relaxed);
            mapped < MOST_MAPPED[*class]
                && (mapped + 1) * SIZE_CLASSES[*class] <= spool::spare_address_space()
        };
        let class = (1..=preferred).rev().find(is_affordable).unwrap_or(0);
        let claim = |class| {
            let slot = control.claim(class, too_small + 1);
            let slot = slot.ok_or(DropCause::SpoolLimit)?;
            Self::map(spool, control, slot)
                .inspect_err(|_| control.set_state(slot, SlotState::Free))
        };
        // A full disk may still hold the pages of a smaller slot that was used before.
        claim(class).or_else(|cause| match cause {
            DropCause::SpoolLimit => Err(cause),
            _ => claim(0),
        })
    }

    fn map(spool: &Spool, control: Control, slot: Slot) -> Result<Self, DropCause> {
        let class = control.geometry().class_of(slot);
        let is_in_window = class == 0 && MAPPED[0].load(Relaxed) >= MOST_MAPPED[0];
        let address = match is_in_window {
            true => spool.windows.reach(spool, control, slot),
            false => (spool.map(control, control.geometry().extent(slot)))
                .inspect(|_| _ = MAPPED[class].fetch_add(1, Relaxed)),
        };
        let mapping = Self {
            slot,
            address: address.ok_or(DropCause::NoMemory)?,
            class: class as u8,
            is_in_window,
        };
        if !populate(mapping.address.as_ptr(), mapping.bytes()) {
            // SAFETY: mapped above, and not yet used.
            unsafe { mapping.unmap() };
            return Err(DropCause::DiskFull);
        }
        Ok(mapping)
    }

    pub fn bytes(self) -> usize {
        SIZE_CLASSES[usize::from(self.class)].max(page_size())
    }

    /// # Safety
    ///
    /// The mapping is not used again.
    pub unsafe fn unmap(self) {
        if !self.is_in_window {
            // SAFETY: the caller's promise.
            unsafe { sys::unmap(self.address.as_ptr(), self.bytes()) };
            MAPPED[usize::from(self.class)].fetch_sub(1, Relaxed);
        }
    }

    /// In a forked child, puts private memory where the slot was.
    ///
    /// # Safety
    ///
    /// The mapping has not been removed.
    pub unsafe fn make_private(self, spool: &Spool) {
        let window = spool.windows.of(self.slot);
        if let Some(window) = window.filter(|_| self.is_in_window) {
            // It has a hole now, so later slots need a new one.
            window.store(null_mut(), Release);
        }
        // SAFETY: the caller's promise; the child's records there are not wanted.
        unsafe { spool::blank(self.address.addr().get(), self.bytes()) };
    }
}

/// Has the kernel fault the pages in for writing. Where a store would get `SIGBUS`, it gets an
/// error instead.
fn populate(address: *mut u8, bytes: usize) -> bool {
    let arguments = [address as usize, bytes, libc::MADV_POPULATE_WRITE as usize];
    // SAFETY: the range is a claimed slot, and its contents stay as they are.
    match unsafe { call(libc::SYS_madvise, arguments) } {
        Ok(_) => true,
        // Before Linux 5.14, any call that stores to each page serves.
        Err(libc::EINVAL) => (0..bytes).step_by(page_size()).all(|page| {
            // SAFETY: it stores one integer, where the segment's number or its records will go.
            unsafe { call(libc::SYS_getcpu, [address as usize + page]) }.is_ok()
        }),
        Err(_) => false,
    }
}

fn monotonic_ns() -> Option<u64> {
    let mut now = [0_u64; 2];
    let arguments = [libc::CLOCK_MONOTONIC as usize, now.as_mut_ptr() as usize];
    // SAFETY: a `timespec` is two such numbers.
    unsafe { call(libc::SYS_clock_gettime, arguments) }.ok()?;
    Some(now[0] * 1_000_000_000 + now[1])
}

/// Waits until the sealer has freed more than `releases` slots, and says whether it has.
#[cold]
pub(crate) fn wait_for_release(control: Control, releases: u32, total_ns: &mut u64) -> bool {
    let (header, requests) = (control.header(), &control.header().requests);
    let (mut waited_ns, mut last) = (0, monotonic_ns());
    while requests.releases.get() == releases
        && !requests.has_given_up(releases)
        && header.geometry().is_some()
        && let Some(before) = last
    {
        if requests.want_slot() {
            spool::wake_sealer(control);
        }
        let (word, sleep) = (requests.releases.futex().as_ptr() as usize, [0, SLEEP_NS]);
        let wait = libc::FUTEX_WAIT as usize;
        let arguments = [word, wait, releases as usize, sleep.as_ptr() as usize];
        // SAFETY: the word is mapped, and a `timespec` is two such numbers.
        let _ = unsafe { call(libc::SYS_futex, arguments) };
        last = monotonic_ns();
        // A job that is suspended, with its sealer, has not been kept waiting.
        let slept_ns = last.map_or(0, |now| now.saturating_sub(before).min(2 * SLEEP_NS));
        header.waited_ns.fetch_add(slept_ns, Relaxed);
        waited_ns += slept_ns;
        if waited_ns >= TIMEOUT_NS {
            requests.give_up_waiting(releases);
        }
    }
    *total_ns += waited_ns;
    requests.releases.get() != releases
}
