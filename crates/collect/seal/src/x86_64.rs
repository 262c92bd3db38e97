//! Everything here that is specific to x86-64.

/// The kernel's name for the clock source that [`cycles`] reads.
pub const CYCLES_SOURCE: &[u8] = b"tsc\n";

/// The counter that the recorder reads.
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}
