//! Timestamps, in the unit that the launcher chose. The sealer turns them into nanoseconds.

use core::sync::atomic::Ordering;

use crate::{process, sys};

/// The time now.
#[inline(always)]
pub fn ticks() -> u64 {
    reader()()
}

/// A way to read the time later without a load, which after a system call would miss the cache.
#[inline(always)]
pub fn reader() -> impl Fn() -> u64 {
    let cycles = process::switches().cycles.load(Ordering::Relaxed);
    move || {
        if cycles {
            sys::cycles()
        } else {
            monotonic_ns()
        }
    }
}

#[inline(never)]
fn monotonic_ns() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is valid. With this clock the call cannot fail, so `errno` stays.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
