//! Reading, writing, flushing and positioning streams.

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::Ordering;

use libc::FILE;
use wakeline_recorder::active;
use wakeline_shard::{Call, Op};

use super::{HAS_FAILED, on_stream, stdin, stdout};
use crate::files::{self, At};
use crate::{memory, trace};

/// Accounts for a call that made no system call, where the stream is new to the table or the call
/// failed. `new_flags` are the stream flags that it set.
#[cold]
pub fn count_slowly(call: Call, fd: c_int, new_flags: c_int) {
    if fd < 0 || !active() {
        return;
    }
    if new_flags & HAS_FAILED == 0 {
        if let Some(file) = files::entry(fd) {
            file.buffered_calls.fetch_add(1, Ordering::Relaxed);
        }
        return;
    }
    // As when writing to a stream that was opened for reading.
    let name = call.name().as_bytes();
    let has = |part: &[u8]| name.windows(part.len()).any(|window| window == part);
    let writes = has(b"put") || has(b"write") || has(b"print") || has(b"overflow");
    let op = if writes { Op::Write } else { Op::Read };
    trace::transfer(
        (call, op),
        fd,
        At::READ,
        None,
        || ((), memory::errno()),
        |_| 0,
    );
}

record! {
    fread | fread_unlocked | fwrite | fwrite_unlocked
        (buffer: *mut c_void, size: usize, count: usize, stream: *mut FILE) -> usize
        = |call, real| on_stream(call, stream, real);
    __fread_chk | __fread_unlocked_chk
        (buffer: *mut c_void, room: usize, size: usize, count: usize, stream: *mut FILE) -> usize
        = |call, real| on_stream(call, stream, real);

    fgets | fgets_unlocked (buffer: *mut c_char, bytes: c_int, stream: *mut FILE) -> *mut c_char
        = |call, real| on_stream(call, stream, real);
    __fgets_chk | __fgets_unlocked_chk (buffer: *mut c_char, room: usize, bytes: c_int, stream: *mut FILE) -> *mut c_char
        = |call, real| on_stream(call, stream, real);
    getline (line: *mut c_void, room: *mut usize, stream: *mut FILE) -> isize
        = |call, real| on_stream(call, stream, real);
    getdelim | __getdelim (line: *mut c_void, room: *mut usize, end: c_int, stream: *mut FILE) -> isize
        = |call, real| on_stream(call, stream, real);

    // The inline forms of `getc` and `putc` call `__uflow` and `__overflow` when the buffer runs out.
    fgetc | fgetc_unlocked | getc | getc_unlocked | _IO_getc | getw | __uflow | __underflow | fflush | fflush_unlocked
        (stream: *mut FILE) -> c_int = |call, real| on_stream(call, stream, real);
    fputc | fputc_unlocked | putc | putc_unlocked | _IO_putc | putw (byte: c_int, stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real);
    __overflow (stream: *mut FILE, byte: c_int) -> c_int = |call, real| on_stream(call, stream, real);
    getchar | getchar_unlocked () -> c_int = |call, real| on_stream(call, stdin, real);
    putchar | putchar_unlocked (byte: c_int) -> c_int = |call, real| on_stream(call, stdout, real);

    fputs | fputs_unlocked (text: *const c_char, stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real);
    puts (text: *const c_char) -> c_int = |call, real| on_stream(call, stdout, real);

    fseek | fseeko | fseeko64 (stream: *mut FILE, offset: i64, whence: c_int) -> c_int
        = |call, real| on_stream(call, stream, real);
    ftell | ftello | ftello64 (stream: *mut FILE) -> i64 = |call, real| on_stream(call, stream, real);
    rewind (stream: *mut FILE) -> () = |call, real| on_stream(call, stream, real);
    fgetpos | fgetpos64 | fsetpos | fsetpos64 (stream: *mut FILE, position: *mut c_void) -> c_int
        = |call, real| on_stream(call, stream, real);
    setvbuf (stream: *mut FILE, buffer: *mut c_char, mode: c_int, bytes: usize) -> c_int
        = |call, real| super::within(call, real).0;
}
