//! Mapping files, and unloading code.

use core::ffi::{c_int, c_void};

use wakeline_shard::Op;

use crate::memory::errno_of;
use crate::trace::{Extent, on_descriptor};

record! {
    mmap | mmap64 (address: *mut c_void, bytes: usize, protection: c_int, flags: c_int, fd: c_int, offset: i64) -> *mut c_void
        = |call, real| {
            // Allocators come this way, often before anything else is set up.
            if flags & libc::MAP_ANONYMOUS != 0 {
                return real();
            }
            super::io_uring::notice_mapping(fd);
            let with_error = || {
                let address = real();
                (address, errno_of(-i64::from(address == libc::MAP_FAILED)))
            };
            on_descriptor((call, Op::Map), fd, Extent::new(offset, bytes as i64), with_error).0
        };
}

interpose! {
    dlclose (handle: *mut c_void) -> c_int = |next| {
        wakeline_unwind::begin_unload();
        let result = next(handle);
        wakeline_unwind::end_unload();
        result
    };
}
