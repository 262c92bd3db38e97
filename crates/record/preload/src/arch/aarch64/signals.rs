//! What the context of a signal says of the interrupted code.

use core::ffi::c_void;

use super::operands::access;
use crate::arch::Fault;
use crate::memory;

/// From here on, the kernel fires CPU timers on the way back to the program, and never within a call.
pub const FIRST_KERNEL_TO_SAMPLE: (u32, u32) = (5, 16);

/// The most that a kernel which does not say, before 4.18, puts on a stack to deliver a signal.
pub const OLD_SIGNAL_FRAME_BYTES: usize = 5120;

/// Where a handler must be told to return to. Here the kernel has code of its own for that.
pub fn restorer() -> Option<usize> {
    None
}

/// The thread pointer, found without reading through it.
pub fn kernel_thread_pointer() -> Option<u64> {
    Some(wakeline_arch::thread_pointer())
}

/// The registers of the code that a signal interrupted.
pub struct Interrupted<'a>(&'a libc::mcontext_t);

impl Interrupted<'_> {
    /// # Safety
    ///
    /// `context` is the third argument of a handler that is still running.
    pub unsafe fn at(context: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext })
    }

    /// The instruction that runs next.
    pub fn ip(&self) -> usize {
        self.0.pc as usize
    }

    /// The fault in which the timer may have expired. Nothing marks an instruction that is to be run
    /// again, so any access may be one.
    pub fn fault(&self) -> Option<Fault> {
        // SAFETY: the thread is running this code.
        let code = unsafe { memory::bytes(self.ip() as *const u8, 4) }?;
        let address = access(u32::from_le_bytes(*code.first_chunk()?), &self.0.regs)?;
        Some(Fault {
            address: address as usize,
            other_address: None,
            is_certain: false,
        })
    }
}
