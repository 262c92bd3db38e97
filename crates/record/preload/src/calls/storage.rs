//! Syncing, truncating, allocating, locking and advising.

use core::ffi::{c_char, c_int, c_uint};

use wakeline_spool_format::{Call, Op};

use crate::files::Path;
use crate::kernel_counts::{discount_reads, discount_writes};
use crate::trace::{Extent, on_descriptor, on_path, on_paths};

/// For functions that return their error instead of setting `errno`.
fn returning_error(
    what: (Call, Op),
    fd: c_int,
    extent: Extent,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let with_error = || {
        let error = real();
        (error, error as u32)
    };
    on_descriptor(what, fd, extent, with_error).0
}

record! {
    fsync | fdatasync | syncfs (fd: c_int) -> c_int
        = |call, real| on_descriptor(call.into(), fd, Extent::NONE, real);
    sync_file_range (fd: c_int, offset: i64, length: i64, flags: c_uint) -> c_int
        = |call, real| on_descriptor(call.into(), fd, Extent::new(offset, length), real);
    sync () -> () = |call, real| on_path(call.into(), Path::new(c"/".as_ptr()), real);

    truncate | truncate64 (path: *const c_char, length: i64) -> c_int
        = |call, real| on_paths(call.into(), Path::new(path), None, length.try_into().ok(), real);
    ftruncate | ftruncate64 (fd: c_int, length: i64) -> c_int
        = |call, real| on_descriptor(call.into(), fd, Extent::new(-1, length), real);

    fallocate | fallocate64 (fd: c_int, mode: c_int, offset: i64, length: i64) -> c_int
        = |call, real| on_descriptor(call.into(), fd, Extent::new(offset, length), real);
    posix_fallocate | posix_fallocate64 (fd: c_int, offset: i64, length: i64) -> c_int
        = |call, real| {
            let error = returning_error(call.into(), fd, Extent::new(offset, length), real);
            // Where the file system cannot allocate, libc reads and writes a byte of each block.
            let blocks = length.max(0) as u64 / 512 + 1;
            discount_reads(blocks);
            discount_writes(blocks);
            error
        };

    flock (fd: c_int, operation: c_int) -> c_int = |call, real| on_descriptor(call.into(), fd, Extent::NONE, real);
    lockf | lockf64 (fd: c_int, operation: c_int, length: i64) -> c_int
        = |call, real| on_descriptor(call.into(), fd, Extent::NONE, real);

    posix_fadvise | posix_fadvise64 (fd: c_int, offset: i64, length: i64, advice: c_int) -> c_int
        = |call, real| returning_error(call.into(), fd, Extent::new(offset, length), real);
    readahead (fd: c_int, offset: i64, length: i64) -> isize
        = |call, real| on_descriptor(call.into(), fd, Extent::new(offset, length), real);
}
