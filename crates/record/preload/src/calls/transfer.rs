//! Reading, writing and seeking.

use core::ffi::{c_int, c_void};

use libc::iovec;
use wakeline_spool_format::{Call, Op};

use super::count;
use crate::files::At;
use crate::trace;

/// A vectored call's length is not known beforehand, so it cannot take the fast path.
#[inline(always)]
fn moving(
    what: (Call, Op),
    fd: c_int,
    at: At,
    bytes: Option<usize>,
    real: impl FnOnce() -> isize,
) -> isize {
    match bytes {
        Some(bytes) => trace::plain_transfer(what, fd, at, bytes, real),
        None => trace::transfer(what, fd, at, None, real, count),
    }
}

#[inline(always)]
pub fn reading(
    call: Call,
    fd: c_int,
    at: At,
    bytes: Option<usize>,
    real: impl FnOnce() -> isize,
) -> isize {
    moving((call, Op::Read), fd, at, bytes, real)
}

#[inline(always)]
pub fn writing(
    call: Call,
    fd: c_int,
    at: At,
    bytes: Option<usize>,
    real: impl FnOnce() -> isize,
) -> isize {
    moving((call, Op::Write), fd, at, bytes, real)
}

/// `at` with an offset, of which an enclosing MPI-IO call is told too.
#[inline(always)]
fn placed(at: At, offset: i64, buffer: impl FnOnce() -> usize) -> At {
    crate::mpi::notice_buffer(buffer, offset);
    at.offset(offset)
}

fn first_buffer(parts: *const iovec) -> usize {
    // SAFETY: any bytes are a valid `iovec`.
    unsafe { crate::memory::read(parts) }.map_or(0, |part| part.iov_base.addr())
}

/// Where `pwritev2` writes.
pub fn flagged_write(offset: i64, flags: c_int) -> At {
    const RWF_NOAPPEND: c_int = 0x20;
    let append = match flags {
        _ if flags & libc::RWF_APPEND != 0 => Some(true),
        _ if flags & RWF_NOAPPEND != 0 => Some(false),
        _ => None,
    };
    At {
        append,
        ..At::WRITE
    }
    .offset_or_position(offset)
}

record! {
    read | __read (fd: c_int, buffer: *mut c_void, bytes: usize) -> isize
        = |call, real| reading(call, fd, At::READ, Some(bytes), real);
    __read_chk (fd: c_int, buffer: *mut c_void, bytes: usize, room: usize) -> isize
        = |call, real| reading(call, fd, At::READ, Some(bytes), real);
    pread | pread64 | __pread64 (fd: c_int, buffer: *mut c_void, bytes: usize, offset: i64) -> isize
        = |call, real| reading(call, fd, placed(At::READ, offset, || buffer.addr()), Some(bytes), real);
    __pread_chk | __pread64_chk (fd: c_int, buffer: *mut c_void, bytes: usize, offset: i64, room: usize) -> isize
        = |call, real| reading(call, fd, At::READ.offset(offset), Some(bytes), real);
    readv (fd: c_int, parts: *const iovec, length: c_int) -> isize
        = |call, real| reading(call, fd, At::READ, None, real);
    preadv | preadv64 (fd: c_int, parts: *const iovec, length: c_int, offset: i64) -> isize
        = |call, real| reading(call, fd, placed(At::READ, offset, || first_buffer(parts)), None, real);
    preadv2 | preadv64v2 (fd: c_int, parts: *const iovec, length: c_int, offset: i64, flags: c_int) -> isize
        = |call, real| reading(call, fd, At::READ.offset_or_position(offset), None, real);

    write | __write (fd: c_int, buffer: *const c_void, bytes: usize) -> isize
        = |call, real| writing(call, fd, At::WRITE, Some(bytes), real);
    pwrite | pwrite64 | __pwrite64 (fd: c_int, buffer: *const c_void, bytes: usize, offset: i64) -> isize
        = |call, real| writing(call, fd, placed(At::WRITE, offset, || buffer.addr()), Some(bytes), real);
    writev (fd: c_int, parts: *const iovec, length: c_int) -> isize
        = |call, real| writing(call, fd, At::WRITE, None, real);
    pwritev | pwritev64 (fd: c_int, parts: *const iovec, length: c_int, offset: i64) -> isize
        = |call, real| writing(call, fd, placed(At::WRITE, offset, || first_buffer(parts)), None, real);
    pwritev2 | pwritev64v2 (fd: c_int, parts: *const iovec, length: c_int, offset: i64, flags: c_int) -> isize
        = |call, real| writing(call, fd, flagged_write(offset, flags), None, real);

    lseek | lseek64 | __lseek | llseek (fd: c_int, offset: i64, whence: c_int) -> i64
        = |call, real| trace::seek(call, fd, real);
}
