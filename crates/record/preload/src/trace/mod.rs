//! Recording one call. Each function here wraps `real`, the real call, for one shape of call.
//!
//! A recorded call may take 512 bytes of the program's stack. So each interposer is one frame, into
//! which all that surrounds `real` is inlined, and it takes the other steps one after another. A
//! rare step that needs more room runs on a side stack, through `sys::without_signals`.

mod background;
mod copy;
mod descriptor;
mod open;
mod path;

pub use background::{
    Request, begin_request, complete, has_requests, new_ticket, submit, submitted,
};
pub use copy::{End as CopyEnd, copy};
pub use descriptor::{Extent, close, duplicate, on_descriptor, plain_transfer, seek, transfer};
pub use open::{Naming, open};
pub use path::{on_path, on_path_at, on_paths, stat_at};

use wakeline_recorder::{Writer, clock, with_writer};
use wakeline_spool_format::Outcome;

use crate::memory::errno_of;

/// A C function's result, as far as it tells success from failure.
pub trait Returned: Copy {
    /// The error, or 0. It must be asked before anything else can change `errno`.
    fn error(self) -> u32;
}

impl Returned for i32 {
    fn error(self) -> u32 {
        errno_of(self.into())
    }
}

impl Returned for i64 {
    fn error(self) -> u32 {
        errno_of(self)
    }
}

impl Returned for isize {
    fn error(self) -> u32 {
        errno_of(self as i64)
    }
}

impl Returned for () {
    fn error(self) -> u32 {
        0
    }
}

impl<T> Returned for *mut T {
    fn error(self) -> u32 {
        errno_of(-i64::from(self.is_null()))
    }
}

/// A result together with its error, for functions that report errors in some other way.
impl<T: Copy> Returned for (T, u32) {
    fn error(self) -> u32 {
        self.1
    }
}

/// Records `real` as `begin` announces it, with the outcome that `judge` makes of its result.
#[inline(always)]
fn timed<T: Copy>(
    begin: impl FnOnce(&mut Writer),
    real: impl FnOnce() -> T,
    judge: impl FnOnce(T) -> Outcome,
) -> T {
    with_writer(
        #[inline(always)]
        |writer| {
            begin(writer);
            let result = real();
            let ticks = clock::ticks();
            writer.returned(ticks, &judge(result));
            result
        },
    )
}

/// Runs `real` so that libc's sites take its system calls for recorded already.
#[inline(never)]
pub fn unrecorded<T>(real: impl FnOnce() -> T) -> T {
    match wakeline_recorder::active() {
        true => with_writer(|_| real()),
        false => real(),
    }
}

/// The outcome of a call that moves no bytes.
#[inline(always)]
fn plain(result: impl Returned) -> Outcome {
    Outcome {
        errno: result.error(),
        ..Outcome::default()
    }
}
