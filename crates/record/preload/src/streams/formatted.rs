//! The `printf` and `scanf` families.
//!
//! A variadic function is served by libc's own `va_list` variant. If another library interposes it
//! too, the call is passed on as it came instead; the hooks still see its system calls.

use core::ffi::{c_char, c_int};

use libc::FILE;
use wakeline_spool_format::Call;

use super::{Effect, Stream, on_stream, received, stdin, stdout, within};
use crate::arch::{Reply, VaList, Variadic};
use crate::files::{At, Direction};
use crate::link::Next;
use crate::trace;

/// From glibc 2.37, `dprintf` writes without a stream, so the hooks may have seen nothing.
fn on_bare_descriptor(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: libc returns a static string.
    let version = unsafe { core::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    if version.to_bytes() < b"2.37".as_slice() {
        return within(call, real).0;
    }
    let moved = |written: c_int| written.max(0) as u64;
    trace::transfer(call.into(), fd, At::WRITE, None, real, moved)
}

/// # Safety
///
/// As for [`on_stream`].
#[inline(always)]
unsafe fn printing(call: Call, stream: *mut FILE, real: impl FnOnce() -> c_int) -> c_int {
    let effect = |bytes| Effect::counted(Direction::Write, bytes as isize);
    // SAFETY: the caller's promise.
    unsafe { on_stream(call, stream, real, effect) }
}

/// The result does not say how many bytes were taken, so they are worked out from the buffer. That
/// is exact unless another thread reads the same stream meanwhile.
///
/// # Safety
///
/// As for [`on_stream`].
#[inline(always)]
unsafe fn scanning(call: Call, stream: *mut FILE, real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the caller's promise.
    let unread = || unsafe { Stream::unread(stream) };
    let taken = || received().get().wrapping_sub(unread());
    let before = taken();
    let effect = |_| Effect::counted(Direction::Read, taken().wrapping_sub(before) as isize);
    // SAFETY: the caller's promise.
    unsafe { on_stream(call, stream, real, effect) }
}

/// Exports both forms of a function.
macro_rules! formatted {
    ($($name:ident | $variant:ident ($($argument:ident: $type:ty),*) = $wrap:ident($target:expr);)*) => {$(
        record!($variant ($($argument: $type,)* rest: *mut VaList) -> c_int = |call, real| $wrap(call, $target, real););

        variadic!($name = |arguments| {
            static NEXT: Next = Next::new(stringify!($name), "");
            if let Some(interposer) = NEXT.foreign() {
                return Reply::forward(interposer);
            }
            let variant = libc_own!($variant: unsafe extern "C" fn($($type,)* *mut VaList) -> c_int);
            let mut named = 0;
            $(
                let $argument = Variadic::get(arguments, named) as $type;
                named += 1;
            )*
            let mut rest = Variadic::rest(arguments, named as u32);
            Reply::value($wrap(Call::$name, $target, || variant($($argument,)* &mut rest)) as isize)
        });
    )*};
}

formatted! {
    printf | vprintf (format: *const c_char) = printing(stdout);
    fprintf | vfprintf (stream: *mut FILE, format: *const c_char) = printing(stream);
    __printf_chk | __vprintf_chk (level: c_int, format: *const c_char) = printing(stdout);
    __fprintf_chk | __vfprintf_chk (stream: *mut FILE, level: c_int, format: *const c_char) = printing(stream);
    dprintf | vdprintf (fd: c_int, format: *const c_char) = on_bare_descriptor(fd);
    __dprintf_chk | __vdprintf_chk (fd: c_int, level: c_int, format: *const c_char) = on_bare_descriptor(fd);

    scanf | vscanf (format: *const c_char) = scanning(stdin);
    fscanf | vfscanf (stream: *mut FILE, format: *const c_char) = scanning(stream);
    __isoc99_scanf | __isoc99_vscanf (format: *const c_char) = scanning(stdin);
    __isoc99_fscanf | __isoc99_vfscanf (stream: *mut FILE, format: *const c_char) = scanning(stream);
    __isoc23_scanf | __isoc23_vscanf (format: *const c_char) = scanning(stdin);
    __isoc23_fscanf | __isoc23_vfscanf (stream: *mut FILE, format: *const c_char) = scanning(stream);
}
