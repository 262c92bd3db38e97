//! Opening and closing streams.

use core::ffi::{c_char, c_int};

use libc::{FILE, O_APPEND, O_CREAT, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY};
use wakeline_spool_format::{Call, Op};

use super::{descriptor_of, watch, within};
use crate::files::{self, Path};
use crate::trace::{self, Extent, Naming, on_descriptor};

pub fn opens_by_name(call: Call) -> bool {
    matches!(
        call,
        Call::fopen | Call::fopen64 | Call::freopen | Call::freopen64
    )
}

/// The letters of a mode that glibc reads, without any character set.
///
/// # Safety
///
/// `mode` is a string, which glibc also takes for granted.
unsafe fn letters<'a>(mode: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise; reading stops at the terminator.
    unsafe {
        let length = (0..7).take_while(|at| !matches!(*mode.add(*at).cast::<u8>(), 0 | b','));
        core::slice::from_raw_parts(mode.cast(), length.count())
    }
}

fn flags_of(letters: &[u8]) -> c_int {
    let access = match letters.first() {
        Some(b'w') => O_WRONLY | O_CREAT | O_TRUNC,
        Some(b'a') => O_WRONLY | O_CREAT | O_APPEND,
        _ => O_RDONLY,
    };
    letters.iter().fold(access, |flags, letter| match letter {
        b'+' => flags & !O_WRONLY | O_RDWR,
        b'x' => flags | libc::O_EXCL,
        b'e' => flags | libc::O_CLOEXEC,
        _ => flags,
    })
}

#[inline(always)]
fn opening(call: Call, path: Path, flags: c_int, real: impl FnOnce() -> *mut FILE) -> *mut FILE {
    let mut stream = core::ptr::null_mut();
    trace::open(call, path, (flags, None), Naming::Given, || {
        stream = within(call, real).0;
        // SAFETY: libc returned it.
        unsafe { descriptor_of(stream) }
    });
    watch(stream)
}

#[inline(always)]
fn opening_with_mode(
    call: Call,
    path: Path,
    letters: &[u8],
    real: impl FnOnce() -> *mut FILE,
) -> *mut FILE {
    let stream = opening(call, path, flags_of(letters), real);
    // With `m`, glibc reads the file through a mapping, by methods that are not hooked.
    if letters.contains(&b'm') && flags_of(letters) & libc::O_ACCMODE == O_RDONLY {
        // Those methods also move the position.
        files::note_sharing();
        // SAFETY: libc returned it.
        on_descriptor(
            (call, Op::Map),
            unsafe { descriptor_of(stream) },
            Extent::NONE,
            || (),
        );
    }
    stream
}

record! {
    fopen | fopen64 (path: *const c_char, mode: *const c_char) -> *mut FILE
        = |call, real| opening_with_mode(call, Path::new(path), letters(mode), real);
    freopen | freopen64 (path: *const c_char, mode: *const c_char, stream: *mut FILE) -> *mut FILE = |call, real| {
        let old = descriptor_of(stream);
        files::audit(old);
        files::existing(old).inspect(|file| file.expect_unseen_close());
        if files::existing(old).is_some_and(|file| file.stream.has_unreported_calls()) {
            super::report_calls(call, old);
        }
        let path = if path.is_null() { Path::At(old, c"".as_ptr()) } else { Path::new(path) };
        let reopened = opening_with_mode(call, path, letters(mode), real);
        if descriptor_of(reopened) != old {
            files::forget(old);
        }
        reopened
    };
    tmpfile | tmpfile64 () -> *mut FILE
        = |call, real| opening(call, Path::new(c"/tmp".as_ptr()), O_RDWR | libc::O_TMPFILE, real);
    fdopen (fd: c_int, mode: *const c_char) -> *mut FILE = |call, real| {
        let stream = on_descriptor(call.into(), fd, Extent::NONE, || within(call, real).0);
        if !stream.is_null() && letters(mode).starts_with(b"a") {
            files::set_append(fd, true);
        }
        watch(stream)
    };

    fclose (stream: *mut FILE) -> c_int = |call, real| {
        let fd = descriptor_of(stream);
        let (result, reached_kernel) = within(call, real);
        if !reached_kernel {
            files::forget(fd);
        }
        result
    };
    fcloseall () -> c_int = |call, real| within(call, real).0;
}
