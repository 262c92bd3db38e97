//! What a processor must offer for counters to be read without the kernel.

pub(super) trait Processor {
    /// # Safety
    ///
    /// The kernel has said that this thread may read this counter.
    unsafe fn counter(&self, index: u32) -> u64;
    fn cycles(&self) -> u64;
}
