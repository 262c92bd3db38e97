//! Copies that never pass through the program's memory.

use core::ffi::{c_int, c_uint, c_ulong};
use core::ptr::null;

use wakeline_recorder::sys;
use wakeline_spool_format::Call;

use super::count;
use crate::memory;
use crate::trace::{self, CopyEnd};

#[inline(always)]
pub fn copying(
    call: Call,
    ends: [(c_int, *const i64); 2],
    bytes: usize,
    real: impl FnOnce() -> isize,
) -> isize {
    let [(from, from_offset), (to, to_offset)] = ends;
    let ends = [CopyEnd::new(from, from_offset), CopyEnd::new(to, to_offset)];
    trace::copy(call, ends, Some(bytes as u64), real, count)
}

/// A reflink shares blocks instead of moving them, but it is how `cp` copies where it can.
#[inline(always)]
fn reflink(
    call: Call,
    fd: c_int,
    range: libc::file_clone_range,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let source = range.src_fd as c_int;
    let ends = [(source, range.src_offset), (fd, range.dest_offset)].map(|(fd, offset)| CopyEnd {
        fd,
        offset: Some(offset),
    });
    let requested = Some(range.src_length).filter(|bytes| *bytes != 0);
    trace::copy(call, ends, requested, real, |result| {
        let size = || sys::without_signals(move || Some(sys::stat_at(source, c"")?.st_size as u64));
        let to_end = || Some(size()?.saturating_sub(range.src_offset));
        match result {
            0 => requested.or_else(to_end).unwrap_or(0),
            _ => 0,
        }
    })
}

/// An `ioctl`, which is recorded only if it makes a reflink.
#[inline(always)]
pub fn device_control(
    call: Call,
    fd: c_int,
    request: c_ulong,
    argument: usize,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let range = match c_ulong::from(request as u32) {
        libc::FICLONE => Some(libc::file_clone_range {
            src_fd: (argument as c_int).into(),
            src_offset: 0,
            src_length: 0,
            dest_offset: 0,
        }),
        // SAFETY: the structure is all integers.
        libc::FICLONERANGE => unsafe { memory::read(argument as *const libc::file_clone_range) },
        _ => None,
    };
    match range {
        Some(range) => reflink(call, fd, range, real),
        None => real(),
    }
}

record! {
    copy_file_range | splice
        (from: c_int, from_offset: *const i64, to: c_int, to_offset: *const i64, bytes: usize, flags: c_uint) -> isize
        = |call, real| copying(call, [(from, from_offset), (to, to_offset)], bytes, real);
    sendfile | sendfile64 (to: c_int, from: c_int, offset: *const i64, bytes: usize) -> isize
        = |call, real| copying(call, [(from, offset), (to, null())], bytes, real);

    ioctl (fd: c_int, request: c_ulong, argument: usize) -> c_int
        = |call, real| device_control(call, fd, request, argument, real);
}
