//! Standard I/O streams.
//!
//! glibc's streams reach the kernel without passing the interposed `read` and `write`. They do
//! pass through its tables of stream methods, and [`hooks`] records them there: exactly the system
//! calls that are made, whichever function or inline macro caused them. The interposers only tell
//! the hooks which function that is, and count what the program asked of the stream.

mod buffered;
mod effect;
mod formatted;
mod hooks;
mod open;

use core::cell::Cell;
use core::ffi::c_int;
use core::mem::offset_of;

use libc::FILE;
use wakeline_spool_format::{Call, Op, ProcessEvent, Unseen};
use wakeline_unwind::valgrind::ignore_races;

use crate::files;
use crate::trace::{self, Extent};
use effect::Effect;
pub use hooks::install as install_hooks;

/// The start of glibc's `struct _IO_FILE`, which is part of its ABI.
#[repr(C)]
struct Stream {
    flags: c_int,
    read_next: usize,
    read_end: usize,
    other_pointers: [usize; 11],
    fd: c_int,
    other_fields: [usize; 3],
    /// The kernel's position, or -1 if the stream does not know it.
    offset: i64,
}

const _: () = assert!(offset_of!(Stream, offset) == 144);

impl Stream {
    /// The bytes in the buffer that the program has yet to read.
    ///
    /// # Safety
    ///
    /// `stream` is null or open.
    unsafe fn unread(stream: *mut FILE) -> u64 {
        // SAFETY: the caller's promise.
        let stream = unsafe { stream.cast::<Self>().as_ref() };
        stream.map_or(0, |stream| {
            stream.read_end.saturating_sub(stream.read_next) as u64
        })
    }

    /// The position of a stream that has just been given one; negative if it is unknown.
    ///
    /// # Safety
    ///
    /// `stream` is open.
    unsafe fn position(stream: *mut FILE) -> i64 {
        // SAFETY: the caller's promise.
        let (offset, unread) = unsafe { ((*stream.cast::<Self>()).offset, Self::unread(stream)) };
        offset.saturating_sub_unsigned(unread)
    }
}

/// Set in the flags of a stream that is not one in memory.
const IS_FILE: c_int = 0x2000;
/// Set once a call on the stream has failed.
const HAS_FAILED: c_int = 0x20;

unsafe extern "C" {
    static stdin: *mut FILE;
    static stdout: *mut FILE;
    static stderr: *mut FILE;
}

/// To be called with each new stream, or null. Its flags and read pointers are read here without
/// its lock, which Valgrind must not report as the program's race.
pub fn watch(stream: *mut FILE) -> *mut FILE {
    if !stream.is_null() {
        ignore_races(stream.addr(), offset_of!(Stream, other_pointers));
        ignore_races(stream.addr() + offset_of!(Stream, offset), size_of::<i64>());
    }
    stream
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
    fn current() -> Cell<Current> = unsafe "wakeline_stream_call"
}

wakeline_recorder::zeroed_thread_local! {
    /// The bytes that this thread's streams have had from the kernel.
    fn received() -> Cell<u64> = unsafe "wakeline_stream_received"
}

/// For a hook: the function that caused its system call.
#[inline(always)]
fn current_call() -> Call {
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

/// Runs a function that uses a stream's buffer. `effect` says what its result stands for.
///
/// # Safety
///
/// `stream` is null or open, also after `real`.
#[inline(always)]
unsafe fn on_stream<T: Copy>(
    call: Call,
    stream: *mut FILE,
    real: impl FnOnce() -> T,
    effect: impl FnOnce(T) -> Effect,
) -> T {
    // SAFETY: the caller's promise.
    let flags = || unsafe { stream.cast::<Stream>().as_ref() }.map_or(0, |stream| stream.flags);
    let before = flags();
    let (result, reached_kernel) = within(call, real);
    // SAFETY: the caller's promise.
    let (fd, effect) = (unsafe { descriptor_of(stream) }, effect(result));
    let has_failed = flags() & !before & HAS_FAILED != 0;
    let is_plain = !(reached_kernel | has_failed);
    if !(is_plain && files::existing(fd).is_some_and(|file| effect.pack(file))) {
        buffered::count_slowly(call, fd, effect, reached_kernel, has_failed);
    }
    result
}

/// Makes an event for no other purpose than to carry the counts of the stream on `fd`.
fn report_calls(call: Call, fd: c_int) {
    if files::recorded(fd).is_some() {
        trace::on_descriptor((call, Op::Other), fd, Extent::NONE, || ());
    }
}

/// Called from the library's constructor.
pub fn start() {
    // SAFETY: libc defines them, and only their values are copied.
    for stream in unsafe { [stdin, stdout, stderr] } {
        watch(stream);
    }
    files::watch_threads();
    if !hooks::install() {
        wakeline_recorder::note(&ProcessEvent::Unseen(Unseen::Streams));
    }
}

/// Called when the process exits, just before libc flushes every stream.
pub fn exiting() {
    files::with_unreported_calls().for_each(|fd| report_calls(Call::exit, fd));
    current().set(Current::new(Call::exit));
}
