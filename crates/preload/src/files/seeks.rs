//! Noticing that a shared position was set during a transfer.
//!
//! Two seeks can leave a position just where the transfer would have left it. So seeks on shared
//! positions are counted, in memory that forked children share.

use core::sync::atomic::Ordering::{Acquire, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use wakeline_recorder::sys;

/// Positions that get the same counter only make each other's offsets null more often.
type Counters = [AtomicU32; 1 << 14];

/// A counter holds the seeks in progress, and above them a count of those begun.
const IN_PROGRESS: u32 = (1 << 12) - 1;
const BEGUN: u32 = 1 << 12;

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

fn counter(id: u16) -> Option<&'static AtomicU32> {
    counters().map(|counters| &counters[usize::from(id) % counters.len()])
}

/// Runs a seek on the shared position with this id.
pub fn counting<T>(id: u16, seek: impl FnOnce() -> T) -> T {
    let counter = counter(id);
    counter.map(|counter| counter.fetch_add(BEGUN + 1, SeqCst));
    let result = seek();
    counter.map(|counter| counter.fetch_sub(1, SeqCst));
    result
}

/// A value that changes with each seek; `None` while one is in progress.
#[inline(never)]
pub fn so_far(id: u16) -> Option<u32> {
    let count = counter(id).map_or(0, |counter| counter.load(SeqCst));
    (count & IN_PROGRESS == 0).then_some(count)
}
