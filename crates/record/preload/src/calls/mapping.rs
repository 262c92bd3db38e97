//! Mapping files.

use core::ffi::{c_int, c_void};
use core::ops::Range;

use wakeline_recorder::{SharedPath, sys};
use wakeline_spool_format::{Call, Op};

use crate::mpi::message_files;
use crate::trace::{Extent, on_descriptor};
use crate::{files, sampling};

#[inline(never)]
fn notice_message_file(fd: c_int) {
    if let Some(file) = files::recorded(fd) {
        message_files::claim(&file.path.read(), true);
        file.reconsider();
    }
}

/// A mapping of `bytes` at `offset`. `real` gives the address, or -1.
#[inline(always)]
pub fn mapping(
    call: Call,
    flags: c_int,
    fd: c_int,
    (address, offset, bytes): (usize, i64, usize),
    real: impl FnOnce() -> isize,
) -> isize {
    if flags & libc::MAP_FIXED != 0 {
        before_unmapping(address, bytes);
    }
    // Allocators come this way, often before anything else is set up.
    if flags & libc::MAP_ANONYMOUS != 0 {
        let address = real();
        if flags & libc::MAP_STACK != 0 && address >= 0 {
            sampling::note_stack_mapping(pages(address as usize, bytes));
        }
        return address;
    }
    if message_files::may_be_mapped(flags) {
        notice_message_file(fd);
    }
    let extent = Extent::new(offset, bytes as i64);
    let address = on_descriptor((call, Op::Map), fd, extent, real);
    if address >= 0 {
        super::io_uring::mapped(fd, offset, pages(address as usize, bytes));
    }
    if let (0.., Some(file)) = (address, files::recorded(fd)) {
        files::note_mapped(pages(address as usize, bytes), &file.path);
    }
    address
}

fn pages(address: usize, bytes: usize) -> Range<usize> {
    let bytes = bytes.checked_next_multiple_of(sys::page_size());
    address..address.saturating_add(bytes.unwrap_or(0))
}

/// To be called before these bytes are unmapped or replaced.
#[inline(never)]
pub fn before_unmapping(address: usize, bytes: usize) {
    sampling::notice_unmapping(&pages(address, bytes));
    files::note_unmapped(pages(address, bytes));
    super::io_uring::before_unmapping(&pages(address, bytes));
}

/// A mapping of a file that is moved or resized stays that file's.
fn remapping(
    old: usize,
    (old_bytes, bytes): (usize, usize),
    real: impl FnOnce() -> isize,
) -> isize {
    let Some(file) = files::mapped_at(old) else {
        return real();
    };
    let address = real();
    if address >= 0 {
        sys::without_signals(|| {
            let path = SharedPath::default();
            path.copy_from(file);
            files::note_unmapped(pages(old, old_bytes));
            files::note_mapped(pages(address as usize, bytes), &path);
            // SAFETY: it was never shared.
            unsafe { path.release() };
        });
    }
    address
}

interpose! {
    munmap (address: usize, bytes: usize) -> c_int = |next| {
        before_unmapping(address, bytes);
        next(address, bytes)
    };
    mremap (old: usize, old_bytes: usize, bytes: usize, flags: c_int, new: usize) -> isize
        = |next| remapping(old, (old_bytes, bytes), || next(old, old_bytes, bytes, flags, new));
}

record! {
    mmap | mmap64 (address: *mut c_void, bytes: usize, protection: c_int, flags: c_int, fd: c_int, offset: i64) -> isize
        = |call, real| mapping(call, flags, fd, (address.addr(), offset, bytes), real);
}
