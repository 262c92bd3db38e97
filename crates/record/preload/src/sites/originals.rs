//! The function through which each copy of glibc from 2.41 makes its cancellable calls.

use core::cell::Cell;
use core::ffi::c_long;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Acquire;

/// `dlmopen` allows no more copies of libc.
pub const COPIES: usize = 16;

/// It takes the thread's state of cancellation, and then the system call.
pub type Function =
    unsafe extern "C" fn(usize, c_long, usize, usize, usize, usize, usize, usize) -> isize;

pub static ORIGINALS: [AtomicUsize; COPIES] = [const { AtomicUsize::new(0) }; _];

wakeline_recorder::zeroed_thread_local! {
    /// The function's first argument, which is always the same for a thread.
    pub fn state() -> Cell<usize> = unsafe "wakeline_cancellation_state"
}

/// Makes a system call as that copy of libc was about to.
///
/// # Safety
///
/// This thread has come through the copy's hook, and the arguments are valid for the call.
#[inline(never)]
pub unsafe fn proceed(copy: usize, number: c_long, &[a, b, c, d, e, f]: &[usize; 6]) -> isize {
    // SAFETY: the caller's promise.
    unsafe { original(copy)(state().get(), number, a, b, c, d, e, f) }
}

/// # Safety
///
/// That copy's hook is in use.
#[inline(always)]
pub unsafe fn original(copy: usize) -> Function {
    // SAFETY: it was stored before the hook was put in place.
    unsafe { core::mem::transmute(ORIGINALS[copy % COPIES].load(Acquire)) }
}
