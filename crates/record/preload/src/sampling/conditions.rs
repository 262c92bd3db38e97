//! Whether a process may be sampled, and how many of its threads.

use core::ffi::CStr;
use core::mem::MaybeUninit;

use wakeline_recorder::{allows_optional_calls, settings, sys};

use super::timers::{MAX_THREADS, SIGNAL};
use crate::arch::FIRST_KERNEL_TO_SAMPLE;
use crate::link::first_definition;

/// Each timer counts as a pending signal against a limit that all of a user's processes share.
const LEAST_PENDING_SIGNALS: u64 = 1024;

/// How many threads may be sampled at once; 0 if none may.
pub fn most_threads() -> usize {
    let is_safe = settings().is_some_and(|settings| settings.samples)
        && allows_optional_calls()
        && !wakeline_arch::has_foreign_threads()
        && !is_instrumented()
        && !is_signal_blocked()
        && kernel_release().is_some_and(|release| release >= FIRST_KERNEL_TO_SAMPLE);
    if !is_safe {
        return 0;
    }
    match sys::limit(libc::RLIMIT_SIGPENDING) {
        ..LEAST_PENDING_SIGNALS => 0,
        limit => MAX_THREADS.min((limit / 16) as usize),
    }
}

/// These tools manage signals and their stacks themselves, and time under them says little.
fn is_instrumented() -> bool {
    const SANITIZERS: [&str; 4] = ["__asan_init", "__lsan_init", "__msan_init", "__tsan_init"];
    wakeline_unwind::valgrind::is_running()
        || (SANITIZERS.into_iter()).any(|name| first_definition(name).is_some())
}

/// A parent that does without libc can leave it so. It would then interrupt the first call that
/// waits with a mask of its own.
fn is_signal_blocked() -> bool {
    let mut mask = u64::MAX;
    // SAFETY: the set has the kernel's size, and nothing is changed.
    let _ = unsafe { sys::call(libc::SYS_rt_sigprocmask, [0, 0, &raw mut mask as usize, 8]) };
    mask >> (SIGNAL - 1) & 1 != 0
}

/// gVisor, whose timers do interrupt calls, reports a release 4.
fn kernel_release() -> Option<(u32, u32)> {
    let mut names = MaybeUninit::<libc::utsname>::uninit();
    // SAFETY: the kernel fills the whole structure with terminated strings.
    let release = unsafe {
        sys::call(libc::SYS_uname, [names.as_mut_ptr() as usize]).ok()?;
        CStr::from_ptr(names.assume_init_ref().release.as_ptr())
    };
    let mut numbers = (release.to_bytes().split(|byte| !byte.is_ascii_digit()))
        .map(|digits| str::from_utf8(digits).ok()?.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}
