//! Interposers for the calls that take paths and descriptors.

mod aio;
mod attributes;
mod copy;
mod descriptors;
mod directories;
mod internal;
pub mod io_uring;
mod locking;
mod mapping;
mod messages;
mod names;
mod open;
mod sockets;
mod stat;
mod storage;
mod syscall;
mod transfer;
mod walks;

pub use internal::BYTES_PER_OBJECT;

/// The bytes that a result of `read` or its like stands for.
#[inline(always)]
pub fn count(result: isize) -> u64 {
    result.max(0) as u64
}
