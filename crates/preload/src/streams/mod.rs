//! Standard I/O streams.
//!
//! glibc's streams reach the kernel without passing the interposed `read` and `write`. They do
//! pass through its tables of stream methods, and [`hooks`] records them there: exactly the system
//! calls that are made, whichever function or inline macro caused them. The interposers only tell
//! the hooks which function that is, and count the calls that the buffer served.

mod buffered;
mod formatted;
mod hooks;
mod open;

use core::cell::Cell;
use core::ffi::c_int;
use core::sync::atomic::Ordering;

use libc::FILE;
use wakeline_shard::{Call, Note, Unseen};

use crate::files;
pub use hooks::install as install_hooks;

/// The start of glibc's `struct _IO_FILE`, which is part of its ABI.
#[repr(C)]
struct Stream {
    flags: c_int,
    buffer_pointers: [usize; 13],
    fd: c_int,
}

/// Set in the flags of a stream that is not one in memory.
const IS_FILE: c_int = 0x2000;
/// Set once a call on the stream has failed.
const HAS_FAILED: c_int = 0x20;

unsafe extern "C" {
    static stdin: *mut FILE;
    static stdout: *mut FILE;
}

/// The descriptor under a stream; negative if it has none.
///
/// # Safety
///
/// `stream` is null or open.
#[inline(always)]
pub unsafe fn descriptor_of(stream: *mut FILE) -> c_int {
    let stream = stream.cast::<Stream>();
    // SAFETY: the caller's promise.
    unsafe {
        match !stream.is_null() && (*stream).flags & IS_FILE != 0 {
            true => (*stream).fd,
            false => -1,
        }
    }
}

/// The stream function that a thread is in, as one word. Zero means none.
#[derive(Clone, Copy)]
struct Current(u32);

impl Current {
    const REACHED_KERNEL: u32 = 1 << 31;

    #[inline(always)]
    fn new(call: Call) -> Self {
        Self(call as u32 + 1)
    }

    fn call(self) -> Call {
        let index = (self.0 & !Self::REACHED_KERNEL).wrapping_sub(1);
        *Call::ALL.get(index as usize).unwrap_or(&Call::stdio)
    }
}

wakeline_recorder::zeroed_thread_local! {
    fn current() -> &Cell<Current> = "wakeline_stream_call"
}

/// For a hook: the function that caused its system call.
#[inline(always)]
fn cause() -> Call {
    let current = current();
    current.set(Current(current.get().0 | Current::REACHED_KERNEL));
    current.get().call()
}

/// Runs `real` as `call`, and also says whether it reached the kernel.
#[inline(always)]
fn within<T>(call: Call, real: impl FnOnce() -> T) -> (T, bool) {
    let current = current();
    let outer = current.replace(Current::new(call));
    let result = real();
    (
        result,
        current.replace(outer).0 & Current::REACHED_KERNEL != 0,
    )
}

/// Runs a function that uses a stream's buffer.
///
/// # Safety
///
/// `stream` is null or open, also after `real`.
#[inline(always)]
unsafe fn on_stream<T>(call: Call, stream: *mut FILE, real: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise.
    let flags = || unsafe { stream.cast::<Stream>().as_ref() }.map_or(0, |stream| stream.flags);
    let before = flags();
    let (result, reached_kernel) = within(call, real);
    if !reached_kernel {
        // SAFETY: the caller's promise.
        let fd = unsafe { descriptor_of(stream) };
        match files::existing(fd) {
            Some(file) if flags() & !before & HAS_FAILED == 0 => {
                file.buffered_calls.fetch_add(1, Ordering::Relaxed);
            }
            _ => buffered::count_slowly(call, fd, flags() & !before),
        }
    }
    result
}

/// Called from the library's constructor.
pub fn start() {
    if !hooks::install() {
        wakeline_recorder::note(&Note::Unseen(Unseen::Streams));
    }
}

/// Called when the process exits, just before libc flushes every stream.
pub fn exiting() {
    current().set(Current::new(Call::exit));
}
