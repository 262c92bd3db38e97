//! An event's page, through which a thread reads its own counter with `rdpmc`.
//!
//! The protocol is that of `perf_event_mmap_page` in `perf_event_open(2)`.

use std::os::fd::BorrowedFd;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{Ordering, compiler_fence};

use perf_event_open_sys::bindings::perf_event_mmap_page;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::param::page_size;

use super::descriptor::Owner;
use super::sample::Sample;

const CAP_USER_RDPMC: u64 = 1 << 2;
const CAP_USER_TIME: u64 = 1 << 3;
const CAP_USER_TIME_SHORT: u64 = 1 << 5;

/// The kernel rewrites the page when the thread is switched, so a second try all but always holds.
const TRIES: usize = 4;

trait Processor {
    /// # Safety
    ///
    /// The kernel has said that this thread may read this counter.
    unsafe fn counter(&self, index: u32) -> Option<u64>;
    fn cycles(&self) -> u64;
}

struct Native;

impl Processor for Native {
    unsafe fn counter(&self, index: u32) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe { wakeline_arch::performance_counter(index) }
    }

    fn cycles(&self) -> u64 {
        wakeline_arch::cycles()
    }
}

/// The mapping also keeps its event alive, with or without a descriptor.
pub(super) struct Page {
    address: NonNull<perf_event_mmap_page>,
    owner: Owner,
}

impl Page {
    pub fn map(event: BorrowedFd<'_>) -> Option<Self> {
        // SAFETY: the kernel chooses the address, so no other mapping is replaced.
        let address = unsafe {
            mmap(
                null_mut(),
                page_size(),
                ProtFlags::READ,
                MapFlags::SHARED,
                event,
                0,
            )
        };
        Some(Self {
            address: NonNull::new(address.ok()?.cast())?,
            owner: Owner::current(),
        })
    }

    /// `None` where only a system call can tell. It must be called in the process that mapped the
    /// page, which a forked child does not inherit.
    pub fn sample(&self) -> Option<Sample> {
        // SAFETY: the page is mapped, and its event counts this thread, as a page is not `Send`.
        unsafe { read(self.address.as_ptr(), &Native) }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // In a forked child the address is free, or has become the program's.
        if self.owner == Owner::current() {
            // SAFETY: this is the mapping made above, and nothing else points into it.
            let _ = unsafe { munmap(self.address.as_ptr().cast(), page_size()) };
        }
    }
}

/// # Safety
///
/// `page` can be read, and describes `processor`.
unsafe fn read(page: *const perf_event_mmap_page, processor: &impl Processor) -> Option<Sample> {
    macro_rules! field {
        ($($name:ident).+) => {
            // SAFETY: the caller vouches for the page, whose fields are all plain numbers.
            unsafe { (&raw const (*page).$($name).+).read_volatile() }
        };
    }
    for _ in 0..TRIES {
        let sequence = field!(lock);
        compiler_fence(Ordering::SeqCst);
        let capabilities = field!(__bindgen_anon_1.capabilities);
        // Without the clock, the page's times are stale and would scale counts wrongly.
        let needed = CAP_USER_RDPMC | CAP_USER_TIME;
        let (width, shift) = (field!(pmc_width), field!(time_shift));
        if capabilities & needed != needed || !(1..=64).contains(&width) || shift >= 64 {
            return None;
        }
        // 0 means that the event is not on a counter now.
        let index = field!(index).checked_sub(1)?;
        // SAFETY: the page grants it.
        let raw = unsafe { processor.counter(index) }?;
        let signed = (raw << (64 - width)) as i64 >> (64 - width);

        let mut cycles = processor.cycles();
        if capabilities & CAP_USER_TIME_SHORT != 0 {
            let base = field!(time_cycles);
            cycles = base.wrapping_add(cycles.wrapping_sub(base) & field!(time_mask));
        }
        let clock_ns = ((u128::from(cycles) * u128::from(field!(time_mult))) >> shift) as u64;
        let since_update_ns = field!(time_offset).wrapping_add(clock_ns);
        let sample = Sample {
            count: field!(offset).wrapping_add(signed) as u64,
            enabled_ns: field!(time_enabled).wrapping_add(since_update_ns),
            running_ns: field!(time_running).wrapping_add(since_update_ns),
        };
        compiler_fence(Ordering::SeqCst);
        if field!(lock) == sequence {
            return Some(sample);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, UnsafeCell};

    use super::*;

    /// A processor with one 48-bit counter, and a kernel that interrupts some of its readings.
    struct Model {
        page: UnsafeCell<perf_event_mmap_page>,
        raw: u64,
        cycles: u64,
        interruptions: Cell<u32>,
    }

    impl Processor for Model {
        unsafe fn counter(&self, index: u32) -> Option<u64> {
            assert_eq!(index, 2);
            if let Some(left) = self.interruptions.get().checked_sub(1) {
                self.interruptions.set(left);
                // SAFETY: the reader holds no reference into the page.
                unsafe { (*self.page.get()).lock += 2 };
                return Some(12345);
            }
            Some(self.raw)
        }

        fn cycles(&self) -> u64 {
            self.cycles
        }
    }

    /// At 2 cycles a nanosecond, 300 ns after the page was written, after years of uptime.
    fn sample(interruptions: u32, edit: impl FnOnce(&mut perf_event_mmap_page)) -> Option<Sample> {
        let written_ns: u64 = 1 << 57;
        let mut page = perf_event_mmap_page::default();
        // SAFETY: the union is plain bits either way.
        let capabilities = unsafe { &mut page.__bindgen_anon_1.__bindgen_anon_1 };
        capabilities.set_cap_user_rdpmc(1);
        capabilities.set_cap_user_time(1);
        (page.index, page.pmc_width, page.offset) = (3, 48, 1_000_000);
        (page.time_enabled, page.time_running) = (5000, 2000);
        (page.time_mult, page.time_shift) = (1 << 30, 31);
        page.time_offset = written_ns.wrapping_neg();
        edit(&mut page);
        let model = Model {
            page: page.into(),
            raw: (1 << 48) - 400,
            cycles: 2 * (written_ns + 300),
            interruptions: interruptions.into(),
        };
        // SAFETY: the page lives in the model that it describes.
        unsafe { read(model.page.get(), &model) }
    }

    const EXPECTED: Option<Sample> = Some(Sample {
        count: 999_600,
        enabled_ns: 5300,
        running_ns: 2300,
    });

    #[test]
    fn the_counter_is_signed_and_the_times_are_brought_up_to_date() {
        assert_eq!(sample(0, |_| {}), EXPECTED);
        assert_eq!(
            sample(0, |page| page.pmc_width = 64).unwrap().count,
            (1 << 48) + 999_600
        );
    }

    #[test]
    fn a_short_clock_is_extended_from_the_pages_base() {
        let short = sample(0, |page| {
            // SAFETY: the union is plain bits either way.
            unsafe {
                page.__bindgen_anon_1
                    .__bindgen_anon_1
                    .set_cap_user_time_short(1)
            };
            (page.time_cycles, page.time_mask) = (1 << 40, u32::MAX.into());
            page.time_offset = (1u64 << 39).wrapping_neg();
        });
        assert_eq!(short, EXPECTED);
    }

    #[test]
    fn an_interrupted_reading_is_repeated_but_not_for_ever() {
        assert_eq!(sample(2, |_| {}), EXPECTED);
        assert_eq!(sample(u32::MAX, |_| {}), None);
    }

    #[test]
    fn without_permission_a_clock_or_a_counter_the_kernel_must_be_asked() {
        for capabilities in [0, CAP_USER_RDPMC, CAP_USER_TIME] {
            assert_eq!(
                sample(0, |page| page.__bindgen_anon_1.capabilities = capabilities),
                None
            );
        }
        assert_eq!(sample(0, |page| page.index = 0), None);
    }
}
