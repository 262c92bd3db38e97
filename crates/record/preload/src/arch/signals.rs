//! Signals as the kernel delivers them on every processor.

use core::ffi::c_int;

use super::processor::signals::{OLD_SIGNAL_FRAME_BYTES, restorer};
use crate::memory;

/// The kernel's `struct sigaction`.
#[repr(C)]
pub struct Action {
    pub handler: usize,
    pub flags: c_int,
    unused_flags: u32,
    restorer: usize,
    mask: u64,
}

impl Action {
    /// Blocks every signal but `SIGSYS`, which kills if it is blocked when a sandbox raises it.
    pub fn new(handler: usize, flags: c_int) -> Self {
        const SA_RESTORER: c_int = 0x0400_0000;
        Self {
            handler,
            flags: flags | restorer().map_or(0, |_| SA_RESTORER),
            unused_flags: 0,
            restorer: restorer().unwrap_or(0),
            mask: !(1 << (libc::SIGSYS - 1)),
        }
    }
}

/// The most that the kernel puts on a stack to deliver a signal.
pub fn signal_frame_bytes() -> usize {
    const AT_MINSIGSTKSZ: u64 = 51;
    let errno = memory::errno();
    // SAFETY: any number may be asked for.
    let bytes = unsafe { libc::getauxval(AT_MINSIGSTKSZ) } as usize;
    memory::set_errno(errno as c_int);
    if bytes == 0 {
        OLD_SIGNAL_FRAME_BYTES
    } else {
        bytes
    }
}
