//! Reading through the program's pointers, and its `errno`.
//!
//! A program may pass a bad pointer and expect `EFAULT`, so nothing is read before the real call
//! unless the kernel says that it is readable.

use core::ffi::{c_char, c_int};

use wakeline_recorder::initial::Strings;
use wakeline_recorder::sys::{self, page_size};

/// In a sandbox the kernel cannot be asked, so nothing counts as readable.
fn readable(address: usize) -> bool {
    // Paths are often built in the caller's frame. The page that this one is in needs no asking.
    let here = 0u8;
    let own_page = core::ptr::from_ref(core::hint::black_box(&here)).addr() / page_size();
    sys::allowed() && (address / page_size() == own_page || wakeline_unwind::readable(address))
}

/// The calling thread's `errno`.
#[inline]
pub fn errno() -> u32 {
    // SAFETY: libc gives each thread a valid location.
    unsafe { *libc::__errno_location() as u32 }
}

/// The error of a call that returned `result`, or 0.
#[inline(always)]
pub fn errno_of(result: i64) -> u32 {
    if result < 0 { errno() } else { 0 }
}

/// Sets the calling thread's `errno`.
pub fn set_errno(error: c_int) {
    // SAFETY: as for `errno`.
    unsafe { *libc::__errno_location() = error };
}

/// The value at `pointer`, unless reading it would fault.
///
/// # Safety
///
/// Any bytes are a valid `T`.
pub unsafe fn read<T>(pointer: *const T) -> Option<T> {
    let (first, last) = (
        pointer.addr(),
        pointer.addr().checked_add(size_of::<T>() - 1)?,
    );
    let fits = first != 0
        && readable(first)
        && (first / page_size() == last / page_size() || readable(last));
    // SAFETY: every page of it is readable.
    fits.then(|| unsafe { pointer.read_unaligned() })
}

/// The bytes at `address`, unless reading them would fault.
pub fn bytes<'a>(address: usize, length: usize) -> Option<&'a [u8]> {
    let mut pages = address / page_size()..address.checked_add(length)?.div_ceil(page_size());
    let fits = address != 0 && pages.all(|page| readable(page * page_size()));
    // SAFETY: every page is readable. The program keeps an argument alive until the call returns.
    fits.then(|| unsafe { core::slice::from_raw_parts(address as *const u8, length) })
}

/// A C string, cut after `limit` bytes, unless reading it would fault.
pub fn string<'a>(pointer: *const c_char, limit: usize) -> Option<&'a [u8]> {
    string_by(pointer, limit, readable)
}

#[inline(always)]
fn string_by<'a>(
    pointer: *const c_char,
    limit: usize,
    mut readable: impl FnMut(usize) -> bool,
) -> Option<&'a [u8]> {
    let mut length = 0;
    while length < limit {
        let next = pointer.wrapping_add(length);
        if pointer.is_null() || !readable(next.addr()) {
            return None;
        }
        let in_page = (page_size() - next.addr() % page_size()).min(limit - length);
        // SAFETY: the bytes lie in one readable page, and reading stops at the terminator.
        let found = (0..in_page).position(|at| unsafe { *next.add(at) } == 0);
        length += found.unwrap_or(in_page);
        if found.is_some() {
            break;
        }
    }
    // SAFETY: just read. The program keeps an argument alive until the call returns.
    Some(unsafe { core::slice::from_raw_parts(pointer.cast(), length) })
}

/// Whether an `argv` or `envp` is null or can be read to its end.
pub fn strings_are_readable(array: Strings) -> bool {
    // Neighbouring entries mostly lie in one page, and so do their strings.
    let (mut array_page, mut string_page) = (0, 0);
    let ask_once = |known: &mut usize, address: usize| {
        let is_readable =
            address >= page_size() && (address / page_size() == *known || readable(address));
        *known = address / page_size();
        is_readable
    };
    let mut next = array;
    while !next.is_null() {
        let ends = [0, size_of::<usize>() - 1].map(|byte| next.addr().wrapping_add(byte));
        if !ends.iter().all(|end| ask_once(&mut array_page, *end)) {
            return false;
        }
        // SAFETY: both its ends are readable, and any bytes are a valid raw pointer.
        let entry = unsafe { next.read_unaligned() };
        if entry.is_null() {
            break;
        }
        if string_by(entry, usize::MAX, |at| ask_once(&mut string_page, at)).is_none() {
            return false;
        }
        next = next.wrapping_add(1);
    }
    true
}
