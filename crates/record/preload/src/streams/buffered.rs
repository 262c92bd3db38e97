//! Reading, writing, flushing and positioning streams.

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::Ordering;

use libc::{EOF, FILE};
use wakeline_recorder::active;
use wakeline_spool_format::Call;

use super::{Effect, on_stream, stdin, stdout};
use crate::files::Direction::{Read, Write};
use crate::files::{self, At};
use crate::{memory, trace};

/// Accounts for any call but the usual one, a small transfer that the buffer served.
#[cold]
#[inline(never)]
pub fn count_slowly(call: Call, fd: c_int, effect: Effect, reached_kernel: bool, has_failed: bool) {
    if fd < 0 {
        return;
    }
    if reached_kernel || !has_failed {
        let entered = || active().then(|| files::entry(fd))?;
        if let Some(file) = files::existing(fd).or_else(entered) {
            if !reached_kernel {
                file.buffered_calls.fetch_add(1, Ordering::Relaxed);
            }
            effect.count(file);
        }
        return;
    }
    // As when writing to a stream that was opened for reading.
    trace::transfer(
        call.into(),
        fd,
        At::READ,
        None,
        || ((), memory::errno()),
        |_| 0,
    );
}

/// What `getw` or `putw` moved.
fn word_bytes(result: c_int) -> usize {
    if result == EOF { 0 } else { size_of::<c_int>() }
}

record! {
    fread | fread_unlocked (buffer: *mut c_void, size: usize, count: usize, stream: *mut FILE) -> usize
        = |call, real| on_stream(call, stream, real, |items| Effect::moved(Read, items.wrapping_mul(size)));
    fwrite | fwrite_unlocked (buffer: *mut c_void, size: usize, count: usize, stream: *mut FILE) -> usize
        = |call, real| on_stream(call, stream, real, |items| Effect::moved(Write, items.wrapping_mul(size)));
    __fread_chk | __fread_unlocked_chk
        (buffer: *mut c_void, room: usize, size: usize, count: usize, stream: *mut FILE) -> usize
        = |call, real| on_stream(call, stream, real, |items| Effect::moved(Read, items.wrapping_mul(size)));

    fgets | fgets_unlocked (buffer: *mut c_char, bytes: c_int, stream: *mut FILE) -> *mut c_char
        = |call, real| on_stream(call, stream, real, |line| Effect::text(Read, !line.is_null(), line, 0));
    __fgets_chk | __fgets_unlocked_chk (buffer: *mut c_char, room: usize, bytes: c_int, stream: *mut FILE) -> *mut c_char
        = |call, real| on_stream(call, stream, real, |line| Effect::text(Read, !line.is_null(), line, 0));
    getline (line: *mut c_void, room: *mut usize, stream: *mut FILE) -> isize
        = |call, real| on_stream(call, stream, real, |bytes| Effect::counted(Read, bytes));
    getdelim | __getdelim (line: *mut c_void, room: *mut usize, end: c_int, stream: *mut FILE) -> isize
        = |call, real| on_stream(call, stream, real, |bytes| Effect::counted(Read, bytes));

    fgetc | fgetc_unlocked | getc | getc_unlocked | _IO_getc (stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, |byte| Effect::byte(Read, byte));
    fputc | fputc_unlocked | putc | putc_unlocked | _IO_putc (byte: c_int, stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, |byte| Effect::byte(Write, byte));
    getchar | getchar_unlocked () -> c_int
        = |call, real| on_stream(call, stdin, real, |byte| Effect::byte(Read, byte));
    putchar | putchar_unlocked (byte: c_int) -> c_int
        = |call, real| on_stream(call, stdout, real, |byte| Effect::byte(Write, byte));
    getw (stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, |word| Effect::moved(Read, word_bytes(word)));
    putw (word: c_int, stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, |code| Effect::moved(Write, word_bytes(code)));
    // The inline forms of `getc` and `putc` call these when the buffer runs out. How often they ran
    // in between cannot be known.
    __uflow | __underflow (stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, |_| Effect::Nothing);
    __overflow (stream: *mut FILE, byte: c_int) -> c_int
        = |call, real| on_stream(call, stream, real, |_| Effect::Nothing);

    fputs | fputs_unlocked (text: *const c_char, stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, |code| Effect::text(Write, code != EOF, text, 0));
    puts (text: *const c_char) -> c_int
        = |call, real| on_stream(call, stdout, real, |code| Effect::text(Write, code != EOF, text, 1));

    fflush | fflush_unlocked (stream: *mut FILE) -> c_int
        = |call, real| on_stream(call, stream, real, Effect::flush);
    fseek | fseeko | fseeko64 (stream: *mut FILE, offset: i64, whence: c_int) -> c_int
        = |call, real| on_stream(call, stream, real, |code| Effect::seek(stream, code));
    fsetpos | fsetpos64 (stream: *mut FILE, position: *mut c_void) -> c_int
        = |call, real| on_stream(call, stream, real, |code| Effect::seek(stream, code));
    rewind (stream: *mut FILE) -> () = |call, real| on_stream(call, stream, real, |()| Effect::seek(stream, 0));
    ftell | ftello | ftello64 (stream: *mut FILE) -> i64
        = |call, real| on_stream(call, stream, real, |_| Effect::Nothing);
    fgetpos | fgetpos64 (stream: *mut FILE, position: *mut c_void) -> c_int
        = |call, real| on_stream(call, stream, real, |_| Effect::Nothing);
    setvbuf (stream: *mut FILE, buffer: *mut c_char, mode: c_int, bytes: usize) -> c_int
        = |call, real| super::within(call, real).0;
}

interpose! {
    fileno | fileno_unlocked (stream: *mut FILE) -> c_int = |next| {
        let fd = next(stream);
        if let Some(file) = files::existing(fd) {
            file.stream.filenos.fetch_add(1, Ordering::Relaxed);
        }
        fd
    };
}
