//! The `printf` and `scanf` families.
//!
//! A variadic function is served by libc's own `va_list` twin. If another library interposes it
//! too, the call is passed on as it came instead; the hooks still see its system calls.

use core::ffi::{c_char, c_int};

use libc::FILE;
use wakeline_shard::{Call, Op};

use super::{on_stream, stdin, stdout, within};
use crate::files::At;
use crate::link::{Next, Reply, VaList, Variadic};
use crate::trace;

/// From glibc 2.37, `dprintf` writes without a stream, so the hooks may have seen nothing.
fn on_bare_descriptor(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: libc returns a static string.
    let version = unsafe { core::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    if version.to_bytes() < b"2.37".as_slice() {
        return within(call, real).0;
    }
    let moved = |written: c_int| written.max(0) as u64;
    trace::transfer((call, Op::Write), fd, At::WRITE, None, real, moved)
}

/// Exports both forms of a function.
macro_rules! formatted {
    ($($name:ident | $twin:ident ($($argument:ident: $type:ty),*) = $wrap:ident($target:expr);)*) => {$(
        record!($twin ($($argument: $type,)* rest: *mut VaList) -> c_int = |call, real| $wrap(call, $target, real););

        variadic!($name = |arguments| {
            static NEXT: Next = Next::new(stringify!($name), "");
            if let Some(interposer) = NEXT.foreign() {
                return Reply::forward(interposer);
            }
            let twin = libc_own!($twin: unsafe extern "C" fn($($type,)* *mut VaList) -> c_int);
            let mut named = 0;
            $(
                let $argument = Variadic::get(arguments, named) as $type;
                named += 1;
            )*
            let mut rest = Variadic::rest(arguments, named as u32);
            Reply::value($wrap(Call::$name, $target, || twin($($argument,)* &mut rest)) as isize)
        });
    )*};
}

formatted! {
    printf | vprintf (format: *const c_char) = on_stream(stdout);
    fprintf | vfprintf (stream: *mut FILE, format: *const c_char) = on_stream(stream);
    __printf_chk | __vprintf_chk (level: c_int, format: *const c_char) = on_stream(stdout);
    __fprintf_chk | __vfprintf_chk (stream: *mut FILE, level: c_int, format: *const c_char) = on_stream(stream);
    dprintf | vdprintf (fd: c_int, format: *const c_char) = on_bare_descriptor(fd);
    __dprintf_chk | __vdprintf_chk (fd: c_int, level: c_int, format: *const c_char) = on_bare_descriptor(fd);

    scanf | vscanf (format: *const c_char) = on_stream(stdin);
    fscanf | vfscanf (stream: *mut FILE, format: *const c_char) = on_stream(stream);
    __isoc99_scanf | __isoc99_vscanf (format: *const c_char) = on_stream(stdin);
    __isoc99_fscanf | __isoc99_vfscanf (stream: *mut FILE, format: *const c_char) = on_stream(stream);
    __isoc23_scanf | __isoc23_vscanf (format: *const c_char) = on_stream(stdin);
    __isoc23_fscanf | __isoc23_vfscanf (stream: *mut FILE, format: *const c_char) = on_stream(stream);
}
