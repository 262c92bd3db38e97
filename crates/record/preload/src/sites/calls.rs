//! What becomes of a call at a rewritten site.

use core::cell::Cell;
use core::ffi::{c_int, c_long};

use wakeline_recorder::mappings::own_image;
use wakeline_recorder::{active, is_own_process};
use wakeline_unwind::find_module;

use super::search::is_libc;
use super::wanted::{NUMBERS, WANTED};
use crate::arch::SystemCall;
use crate::calls::{aio, before_unmapping, syscall};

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

/// Whether it is the call by which libc's `mmap` maps a file.
#[inline(never)]
fn maps_file_in_libc(call: &SystemCall) -> bool {
    // Finding a module can take a lock, which an allocator's calls must not.
    call.arguments[3] as c_int & libc::MAP_ANONYMOUS == 0
        && find_module(call.after as u64).is_some_and(|it| is_libc(&it))
}

/// Whether another object called that `mmap`. What libc maps for itself, such as locales, is not the
/// program's I/O, and what this library asks for is recorded already.
#[inline(never)]
fn is_for_other_object(call: &SystemCall) -> bool {
    // SAFETY: libc's sites are in functions.
    let caller = unsafe { call.return_address() };
    !own_image().contains(&caller)
        && find_module(caller as u64)
            .is_some_and(|it| !is_libc(&it) && it.has_code_at(caller as u64))
}

/// # Safety
///
/// The program is about to make this call.
unsafe extern "C" fn handle(call: &mut SystemCall) -> bool {
    let number = call.value as c_long;
    if !is_to_be_recorded(number, &call.arguments) {
        return false;
    }
    let maps_in_libc = number == libc::SYS_mmap && maps_file_in_libc(call);
    if maps_in_libc && !is_for_other_object(call) {
        return false;
    }
    // SAFETY: the caller's promise.
    let answer = unsafe { syscall::dispatch(number, &call.arguments) };
    if let Some(address @ 0..) = answer.filter(|_| maps_in_libc) {
        // libc's `munmap` is not seen, so nothing may count on these pages being there.
        before_unmapping(address as usize, call.arguments[1]);
    }
    answer.map(|answer| call.value = answer).is_some()
}
