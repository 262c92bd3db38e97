//! Reading through the program's pointers, and its `errno`.
//!
//! A program may pass a bad pointer and expect `EFAULT`, so nothing is read before the real call
//! unless the kernel says that it is readable.

use core::ffi::{c_char, c_int};
use core::slice;

use wakeline_recorder::initial::Strings;
use wakeline_recorder::sys::{self, page_size};

/// Remembers the last page that was found readable, as neighbouring reads mostly lie in one.
struct Reader {
    page: usize,
}

impl Reader {
    /// Paths are often built in the caller's frame. The page that this one is in needs no asking.
    #[inline(always)]
    fn new() -> Self {
        let here = 0u8;
        let page = core::ptr::from_ref(core::hint::black_box(&here)).addr() / page_size();
        Self { page }
    }

    /// In a sandbox the kernel cannot be asked, so nothing counts as readable.
    #[inline(always)]
    fn can_read(&mut self, address: usize, length: usize) -> bool {
        let Some(end) = address
            .checked_add(length)
            .filter(|_| address != 0 && sys::allowed())
        else {
            return false;
        };
        (address / page_size()..end.div_ceil(page_size())).all(|page| {
            let is_readable =
                page == self.page || wakeline_unwind::readable(address.max(page * page_size()));
            if is_readable {
                self.page = page;
            }
            is_readable
        })
    }

    /// # Safety
    ///
    /// As for [`read`].
    #[inline(always)]
    unsafe fn read<T>(&mut self, pointer: *const T) -> Option<T> {
        // SAFETY: every page of it is readable, and the caller's promise.
        (self.can_read(pointer.addr(), size_of::<T>())).then(|| unsafe { pointer.read_unaligned() })
    }

    /// The length of a C string, up to `limit`.
    #[inline(always)]
    fn length(&mut self, pointer: *const c_char, limit: usize) -> Option<usize> {
        let mut length = 0;
        while length < limit {
            let next = pointer.wrapping_add(length);
            self.can_read(next.addr(), 1).then_some(())?;
            let in_page = (page_size() - next.addr() % page_size()).min(limit - length);
            // SAFETY: the bytes lie in one readable page, and reading stops at the terminator.
            match (0..in_page).position(|at| unsafe { *next.add(at) } == 0) {
                Some(found) => return Some(length + found),
                None => length += in_page,
            }
        }
        Some(length)
    }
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
    // SAFETY: the caller's promise.
    unsafe { Reader::new().read(pointer) }
}

/// The bytes at `pointer`, unless reading them would fault.
///
/// # Safety
///
/// They are neither changed nor freed during `'a`, as holds for an argument until its call returns.
pub unsafe fn bytes<'a>(pointer: *const u8, length: usize) -> Option<&'a [u8]> {
    let is_readable = Reader::new().can_read(pointer.addr(), length);
    // SAFETY: every page is readable, and the caller's promise.
    is_readable.then(|| unsafe { slice::from_raw_parts(pointer, length) })
}

/// A C string, cut after `limit` bytes, unless reading it would fault.
///
/// # Safety
///
/// As for [`bytes`].
pub unsafe fn string<'a>(pointer: *const c_char, limit: usize) -> Option<&'a [u8]> {
    let length = Reader::new()
        .length(pointer, limit)
        .filter(|_| !pointer.is_null())?;
    // SAFETY: they were just read, and the caller's promise.
    Some(unsafe { slice::from_raw_parts(pointer.cast(), length) })
}

/// Whether an `argv` or `envp` is null or can be read to its end.
pub fn strings_are_readable(mut array: Strings) -> bool {
    let (mut entries, mut strings) = (Reader::new(), Reader::new());
    while !array.is_null() {
        // SAFETY: any bytes are a valid raw pointer.
        match unsafe { entries.read(array) } {
            Some(entry) if entry.is_null() => break,
            Some(entry) if strings.length(entry, usize::MAX).is_some() => {
                array = array.wrapping_add(1)
            }
            _ => return false,
        }
    }
    true
}

#[cfg(all(test, not(miri)))]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_read_that_reaches_into_an_unreadable_page() {
        let page = page_size();
        // SAFETY: the mapping is this test's, and is never removed or changed while it is borrowed.
        unsafe {
            let end = sys::map_zeroed(2 * page).unwrap().as_ptr().add(page);
            assert_eq!(libc::mprotect(end.cast(), page, libc::PROT_NONE), 0);
            let text = end.sub(4);
            text.copy_from(c"abc".as_ptr().cast(), 4);
            let array = [text.cast_const().cast(), core::ptr::null()];
            assert_eq!(read(text.cast::<[u8; 4]>()), Some(*b"abc\0"));
            assert_eq!(read(text.cast::<[u8; 5]>()), None);
            assert_eq!(bytes(text, 4), Some(&b"abc\0"[..]));
            assert_eq!(bytes(text, 5).or(bytes(text, usize::MAX)), None);
            assert_eq!(string(text.cast(), 99), Some(&b"abc"[..]));
            assert!(
                strings_are_readable(array.as_ptr()) && strings_are_readable(core::ptr::null())
            );

            *text.add(3) = b'd';
            assert_eq!(string(text.cast(), 4), Some(&b"abcd"[..]));
            assert_eq!(
                string(text.cast(), 5).or(string(core::ptr::null(), 5)),
                None
            );
            assert!(!strings_are_readable(array.as_ptr()) && !strings_are_readable(text.cast()));
        }
    }
}
