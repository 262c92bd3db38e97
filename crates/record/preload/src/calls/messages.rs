//! Functions that write a message straight to a descriptor, and do not say how long it was.

use core::ffi::{c_char, c_int, c_void};

use wakeline_spool_format::Call;

use crate::files::{self, At};
use crate::kernel_counts::written_by_thread;
use crate::trace::transfer;

#[inline(never)]
fn printing(call: Call, fd: c_int, real: &dyn Fn()) {
    let before = wakeline_recorder::active()
        .then(written_by_thread)
        .flatten();
    let Some(before) = before else {
        files::note_sharing();
        return real();
    };
    let moved = |()| written_by_thread().map_or(0, |after| after.saturating_sub(before));
    transfer(call.into(), fd, At::WRITE, None, real, moved);
}

record! {
    backtrace_symbols_fd (addresses: *const c_void, count: c_int, fd: c_int) -> () = |call, real| printing(call, fd, &real);
    psiginfo (info: *const c_void, text: *const c_char) -> () = |call, real| printing(call, libc::STDERR_FILENO, &real);
    herror (text: *const c_char) -> () = |call, real| printing(call, libc::STDERR_FILENO, &real);
}
