//! What a program registers with a ring: files, and the ring itself.
//!
//! Registered buffers need nothing, as a request still gives its length.

use core::ffi::c_int;

use wakeline_recorder::{active, sys};

use super::ring::Handle;
use crate::memory;

/// How the kernel's `struct io_uring_rsrc_update` and its relatives begin.
#[repr(C)]
struct Update {
    /// An index, or the number of files.
    number: u32,
    flags: u32,
    data: usize,
}

/// The system call `io_uring_register`.
#[inline(always)]
pub fn register(
    fd: c_int,
    operation: u32,
    argument: usize,
    count: u32,
    real: impl FnOnce() -> isize,
) -> isize {
    let result = real();
    if result >= 0 && active() {
        sys::without_signals(|| registered(fd, operation, argument, count, result as u32));
    }
    result
}

fn registered(fd: c_int, operation: u32, argument: usize, count: u32, done: u32) -> Option<()> {
    const ON_REGISTERED_RING: u32 = 1 << 31;
    const FILES: u32 = 2;
    const UNREGISTER_FILES: u32 = 3;
    const FILES_UPDATE: u32 = 6;
    const FILES2: u32 = 13;
    const FILES_UPDATE2: u32 = 14;
    const RING_FDS: u32 = 20;
    // SAFETY: any bytes are integers.
    let update = |index: u32| unsafe {
        memory::read((argument as *const Update).wrapping_add(index as usize))
    };
    let files = || {
        Some(
            &Handle::new(fd, operation & ON_REGISTERED_RING != 0)
                .ring()?
                .requests
                .files,
        )
    };
    match operation & !ON_REGISTERED_RING {
        FILES => files()?.update(0, argument, count),
        UNREGISTER_FILES => files()?.clear(),
        FILES_UPDATE | FILES_UPDATE2 => files()?.update(update(0)?.number, update(0)?.data, done),
        // Here the list comes a word later.
        // SAFETY: any bytes are an integer.
        FILES2 => files()?.update(
            0,
            unsafe { memory::read((argument as *const usize).wrapping_add(2)) }?,
            update(0)?.number,
        ),
        RING_FDS => {
            for it in (0..done).filter_map(update) {
                Handle::new(it.number as c_int, true)
                    .set(Handle::new(it.data as c_int, false).ring());
            }
        }
        _ => {}
    }
    Some(())
}
