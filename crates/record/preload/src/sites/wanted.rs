//! Which calls the sites pass on, and whether any go unseen.

use core::ffi::c_long;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

/// Every system call that is wanted has a lower number.
pub const NUMBERS: usize = 512;

/// A bit for each call that sites pass on. The entry points look here before they touch anything of
/// the thread's.
#[repr(transparent)]
pub struct Wanted([AtomicU64; NUMBERS / 64]);

impl Wanted {
    pub const fn none() -> Self {
        Self([const { AtomicU64::new(0) }; _])
    }

    pub fn set(&self, is_wanted: impl Fn(c_long) -> bool) {
        for (index, word) in self.0.iter().enumerate() {
            let wanted = (0..64).filter(|bit| is_wanted((64 * index + bit) as c_long));
            word.store(wanted.fold(0, |bits, bit| bits | 1 << bit), Relaxed);
        }
    }
}

pub static WANTED: Wanted = Wanted::none();

static HAS_LEFT_ALONE: AtomicBool = AtomicBool::new(false);

/// Leaves all later calls at sites unseen. To be called before the program makes a thread whose
/// thread-local storage is not its own or not glibc's, as inline calls are how such a thread works.
pub fn stop() {
    note_left_alone();
    WANTED.set(|_| false);
}

pub fn note_left_alone() {
    HAS_LEFT_ALONE.store(true, Relaxed);
}

/// Whether some code was left alone that could set an io_uring up.
pub fn may_hide_ring() -> bool {
    HAS_LEFT_ALONE.load(Relaxed)
}
