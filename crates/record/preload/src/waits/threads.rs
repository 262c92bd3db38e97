//! Waiting for other threads.

use core::ffi::{c_int, c_void};

use super::for_others;

#[inline(always)]
fn blocking(real: impl Fn() -> c_int) -> c_int {
    for_others(|| true, real)
}

/// # Safety
///
/// `semaphore` is one, as `real` requires.
#[inline(always)]
unsafe fn decrementing(semaphore: *const u32, real: impl Fn() -> c_int) -> c_int {
    // SAFETY: every glibc keeps the value in the first word, and libc reads that at once itself.
    for_others(|| unsafe { semaphore.read_volatile() } == 0, real)
}

/// Whether a `futex` with this operation is a wait that is recorded.
#[inline(always)]
pub fn futex_may_block(operation: c_int) -> bool {
    matches!(
        operation & libc::FUTEX_CMD_MASK,
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET
    ) && super::is_followed()
}

// Without versions, a program that has the old condition variables would get the new functions.
#[cfg(symbol_versions)]
versioned!(pthread_cond_wait like pthread_cond, (condition: *mut c_void, mutex: *mut c_void) -> c_int
    = |next| blocking(|| next(condition, mutex)));
#[cfg(symbol_versions)]
versioned!(pthread_cond_timedwait like pthread_cond, (condition: *mut c_void, mutex: *mut c_void, time: usize) -> c_int
    = |next| blocking(|| next(condition, mutex, time)));

interpose! {
    pthread_cond_clockwait (condition: *mut c_void, mutex: *mut c_void, clock: c_int, time: usize) -> c_int
        = |next| blocking(|| next(condition, mutex, clock, time));
    cnd_wait (condition: *mut c_void, mutex: *mut c_void) -> c_int = |next| blocking(|| next(condition, mutex));
    cnd_timedwait (condition: *mut c_void, mutex: *mut c_void, time: usize) -> c_int
        = |next| blocking(|| next(condition, mutex, time));
    pthread_barrier_wait (barrier: *mut c_void) -> c_int = |next| blocking(|| next(barrier));

    pthread_join | thrd_join (thread: usize, result: *mut c_void) -> c_int = |next| blocking(|| next(thread, result));
    pthread_timedjoin_np (thread: usize, result: *mut c_void, time: usize) -> c_int
        = |next| blocking(|| next(thread, result, time));
    pthread_clockjoin_np (thread: usize, result: *mut c_void, clock: c_int, time: usize) -> c_int
        = |next| blocking(|| next(thread, result, clock, time));

    sem_wait (semaphore: *const u32) -> c_int = |next| decrementing(semaphore, || next(semaphore));
    sem_timedwait (semaphore: *const u32, time: usize) -> c_int = |next| decrementing(semaphore, || next(semaphore, time));
    sem_clockwait (semaphore: *const u32, clock: c_int, time: usize) -> c_int
        = |next| decrementing(semaphore, || next(semaphore, clock, time));
}
