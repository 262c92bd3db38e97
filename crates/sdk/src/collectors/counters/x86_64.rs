//! The instructions that read counters without the kernel.

use std::arch::asm;
use std::arch::x86_64::_rdtsc;

use super::processor::Processor;

pub(super) struct Native;

impl Processor for Native {
    unsafe fn counter(&self, index: u32) -> u64 {
        let (low, high): (u32, u32);
        // SAFETY: the caller knows that the kernel allows the instruction for this counter.
        unsafe {
            asm!("rdpmc", in("ecx") index, out("eax") low, out("edx") high, options(nostack, preserves_flags));
        }
        u64::from(high) << 32 | u64::from(low)
    }

    fn cycles(&self) -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _rdtsc() }
    }
}
