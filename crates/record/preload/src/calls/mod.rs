//! Interposers for the calls that take paths and descriptors.

pub mod aio;
mod attributes;
mod copy;
mod descriptors;
mod directories;
mod glob;
mod internal;
pub mod io_uring;
mod locking;
mod mapping;
mod mounts;
mod names;
mod open;
mod sockets;
mod stat;
mod storage;
pub mod syscall;
mod transfer;

pub use internal::BYTES_PER_OBJECT;
pub use mapping::before_unmapping;

/// The bytes that a result of `read` or its like stands for.
#[inline(always)]
pub fn count(result: isize) -> u64 {
    result.max(0) as u64
}
