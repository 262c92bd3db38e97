//! Timestamps, in the unit that the launcher chose. The sealer turns them into nanoseconds.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use wakeline_spool_format::Clock;

use crate::{process, sys};

/// Forked children inherit it, as they do the cause.
static GUARDED: AtomicBool = AtomicBool::new(false);

/// To be called before a thread has the kernel forbid it the cycle counter, which the vDSO's clock
/// reads too.
pub fn guard() {
    GUARDED.store(true, Ordering::SeqCst);
    process::switches().cycles.store(false, Ordering::SeqCst);
}

/// Whether [`guard`] has been called. Reading the time then takes `prctl`.
pub fn is_guarded() -> bool {
    GUARDED.load(Ordering::SeqCst)
}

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
        if cycles { sys::cycles() } else { read_slowly() }
    }
}

#[inline(never)]
fn read_slowly() -> u64 {
    match is_guarded() {
        true => sys::without_signals(read_guarded),
        false => monotonic_ns(),
    }
}

/// Allows the counter for one reading, so that all threads keep one clock.
fn read_guarded() -> u64 {
    /// For a call that was in progress when a sandbox ended recording.
    static LATEST: AtomicU64 = AtomicU64::new(0);
    // SAFETY: the options take a mode, or the address of one.
    let prctl =
        |option: i32, value| unsafe { sys::call(libc::SYS_prctl, [option as usize, value]) };
    let mut mode = 0i32;
    let can_be_forbidden = match prctl(libc::PR_GET_TSC, &raw mut mode as usize) {
        // A kernel that cannot forbid the counter has refused the program too.
        Err(libc::EINVAL) => false,
        Ok(_) if prctl(libc::PR_SET_TSC, libc::PR_TSC_ENABLE as usize).is_ok() => true,
        _ => return LATEST.load(Ordering::Relaxed),
    };
    let now = match process::settings().map(|settings| settings.clock) {
        Some(Clock::Cycles) => sys::cycles(),
        _ => monotonic_ns(),
    };
    if can_be_forbidden {
        let _ = prctl(libc::PR_SET_TSC, mode as usize);
    }
    LATEST.store(now, Ordering::Relaxed);
    now
}

#[inline(always)]
fn monotonic_ns() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is valid. With this clock the call cannot fail, so `errno` stays.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
