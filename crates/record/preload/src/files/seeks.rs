//! Noticing that a shared position was set during a transfer.
//!
//! Two seeks can leave a position just where the transfer would have left it. So seeks on shared
//! positions are counted. A process that opened a file, and its forks, know that open by a number
//! of its own. Any other process that has the descriptor knows only the file.

use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, SeqCst};

use wakeline_recorder::{control, sys};
use wakeline_spool_format::ChangeCounter;

/// Positions that get the same counter only make each other's offsets null more often.
type Counters = [ChangeCounter; 1 << 14];

static COUNTERS: AtomicPtr<Counters> = AtomicPtr::new(core::ptr::null_mut());

/// Makes the counters on first use. To be called before a fork, so that the child has the same.
pub fn counters() -> Option<&'static Counters> {
    if COUNTERS.load(Acquire).is_null() {
        let (bytes, none) = (size_of::<Counters>(), core::ptr::null_mut());
        let protection = (libc::PROT_READ | libc::PROT_WRITE) as usize;
        let flags = (libc::MAP_SHARED | libc::MAP_ANONYMOUS) as usize;
        // SAFETY: the kernel chooses the address, and the mapping is removed only if never shared.
        unsafe {
            let fresh = sys::call(libc::SYS_mmap, [0, bytes, protection, flags, usize::MAX, 0]);
            let fresh = fresh.ok()? as *mut Counters;
            wakeline_unwind::valgrind::ignore_races(fresh.addr(), bytes);
            if (COUNTERS.compare_exchange(none, fresh, SeqCst, Acquire)).is_err() {
                sys::unmap(fresh.cast(), bytes);
            }
        }
    }
    // SAFETY: zero bytes are valid counters, and they are never unmapped.
    unsafe { COUNTERS.load(Acquire).as_ref() }
}

/// What is known of who else may have a position.
#[derive(Clone, Copy)]
pub struct Sharers {
    /// The number of the open; `None` for a descriptor of unknown origin.
    pub open: Option<u16>,
    /// Stands for the file.
    pub file: u16,
}

type Counter = Option<&'static ChangeCounter>;

impl Sharers {
    pub fn pack(self) -> u32 {
        u32::from(self.open.unwrap_or(0)) << 16 | u32::from(self.file)
    }

    /// Whether those that were packed so may have the same position.
    pub fn may_include(self, packed: u32) -> bool {
        let open = (packed >> 16) as u16;
        packed as u16 == self.file && (open == 0 || self.open.is_none_or(|own| own == open))
    }

    fn of_open(self) -> Counter {
        let (id, all) = (usize::from(self.open?), counters()?);
        Some(&all[id % all.len()])
    }

    /// In the spool, a file has one counter for those who opened it and one for those who did not.
    fn of_file(self, by_openers: bool) -> Counter {
        let (pairs, _) = control()?.seek_counters().as_chunks::<2>();
        let pair = pairs.get(usize::from(self.file).checked_rem(pairs.len())?)?;
        Some(&pair[usize::from(by_openers)])
    }

    /// Runs a seek on the position.
    #[inline(always)]
    pub fn counting<T>(self, seek: impl FnOnce() -> T) -> T {
        let counters = [self.of_open(), self.of_file(self.open.is_some())];
        (counters.iter().flatten()).for_each(|it| it.begin());
        let result = seek();
        (counters.iter().flatten()).for_each(|it| it.end());
        result
    }

    /// A value that changes with each seek that may be on the position; `None` while one is in
    /// progress. Those who opened the same file apart never disturb each other.
    #[inline(never)]
    pub fn seeks_so_far(self) -> Option<u32> {
        let by_openers = self.of_open().or_else(|| self.of_file(true));
        let mut counters = [by_openers, self.of_file(false)].into_iter().flatten();
        counters.try_fold(0u32, |sum, it| Some(sum.wrapping_add(it.so_far()?)))
    }
}
