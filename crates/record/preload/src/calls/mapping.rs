//! Mapping files.

use core::cell::Cell;
use core::ffi::{c_int, c_void};

use wakeline_spool_format::{Call, Op};

use crate::mpi::message_files;
use crate::trace::{Extent, on_descriptor};

wakeline_recorder::zeroed_thread_local! {
    /// One more than the descriptor that the thread is mapping; 0 if there is none.
    fn being_mapped() -> Cell<c_int> = unsafe "wakeline_being_mapped"
}

/// Whether a mapping of `fd` is being recorded already, by the `mmap` that another library's serves.
pub fn is_mapping(fd: c_int) -> bool {
    being_mapped().get() == fd.wrapping_add(1)
}

#[inline(never)]
fn notice_message_file(fd: c_int) {
    if let Some(file) = crate::files::recorded(fd) {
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
    (offset, bytes): (i64, usize),
    real: impl FnOnce() -> isize,
) -> isize {
    // Allocators come this way, often before anything else is set up.
    if flags & libc::MAP_ANONYMOUS != 0 {
        return real();
    }
    super::io_uring::notice_mapping(fd);
    if message_files::may_be_mapped(flags) {
        notice_message_file(fd);
    }
    let extent = Extent::new(offset, bytes as i64);
    on_descriptor((call, Op::Map), fd, extent, || {
        let outer = being_mapped().replace(fd.wrapping_add(1));
        let address = real();
        being_mapped().set(outer);
        address
    })
}

record! {
    mmap | mmap64 (address: *mut c_void, bytes: usize, protection: c_int, flags: c_int, fd: c_int, offset: i64) -> isize
        = |call, real| mapping(call, flags, fd, (offset, bytes), real);
}
