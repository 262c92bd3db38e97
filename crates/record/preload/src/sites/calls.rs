//! What becomes of a call at a rewritten site.

use core::cell::Cell;
use core::ffi::{c_int, c_long};

use wakeline_recorder::{active, is_own_process};

use super::wanted::{NUMBERS, WANTED};
use crate::arch::SystemCall;
use crate::calls::{aio, syscall};

/// The entry point that keeps the wide vector registers too, or the one that does not.
pub fn entry(has_wide_vectors: bool) -> usize {
    site_entries!(WANTED, NUMBERS, handle)[usize::from(has_wide_vectors)]
}

wakeline_recorder::zeroed_thread_local! {
    fn had_guest() -> Cell<bool> = unsafe "wakeline_had_guest"
}

/// Whether the caller is a child in this thread's memory, as in `posix_spawn`. No interposer tells of
/// one, and its descriptors are not the thread's. Asking costs a system call, so it is put off until
/// a descriptor is changed.
fn is_guest(number: c_long, second: usize) -> bool {
    if had_guest().get() || syscall::changes_process(number, second) {
        had_guest().set(!is_own_process());
    }
    had_guest().get()
}

/// Whether a call at a site is this process's own, and is not recorded in another way.
#[inline(always)]
pub fn is_to_be_recorded(number: c_long, &[first, second, ..]: &[usize; 6]) -> bool {
    let serves_request = || syscall::serves_requests(number) && aio::is_for_request(first as c_int);
    active()
        && !syscall::is_recorded_already(number)
        && !is_guest(number, second)
        && !serves_request()
}

/// # Safety
///
/// The program is about to make this call.
unsafe extern "C" fn handle(call: &mut SystemCall) -> bool {
    let number = call.value as c_long;
    if !is_to_be_recorded(number, &call.arguments) {
        return false;
    }
    // SAFETY: the caller's promise.
    let answer = unsafe { syscall::dispatch(number, &call.arguments) };
    answer.map(|answer| call.value = answer).is_some()
}
