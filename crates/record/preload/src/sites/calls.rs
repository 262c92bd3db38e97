//! What becomes of a call at a rewritten site.

use core::cell::Cell;
use core::ffi::{c_int, c_long};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{active, is_own_process};

use crate::arch::SystemCall;
use crate::calls::{aio, syscall};

/// Every system call that is wanted has a lower number.
pub const NUMBERS: usize = 512;

/// The entry points look here before they touch anything of the thread's.
static WANTED: [AtomicU64; NUMBERS / 64] = [const { AtomicU64::new(0) }; _];

/// Has the wanted calls come to [`handle`].
pub fn start() {
    for (index, word) in WANTED.iter().enumerate() {
        let wanted = (0..64).filter(|bit| syscall::is_wanted((64 * index + bit) as c_long));
        word.store(wanted.fold(0, |bits, bit| bits | 1 << bit), Relaxed);
    }
}

/// Leaves all later calls at sites unseen. To be called before the program makes a thread whose
/// thread-local storage is not its own or not glibc's, as inline calls are how such a thread works.
pub fn stop() {
    super::note_left_alone();
    WANTED.iter().for_each(|word| word.store(0, Relaxed));
}

/// The entry point that keeps the wide vector registers too, or the one that does not.
pub fn entry(has_wide_vectors: bool) -> usize {
    site_entries!(WANTED, handle)[usize::from(has_wide_vectors)]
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
