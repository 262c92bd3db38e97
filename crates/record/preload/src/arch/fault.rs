//! What each processor's `signals` can tell of a page fault.

/// A page fault that the kernel has just served.
pub struct Fault {
    /// What the instruction accesses.
    pub address: usize,
    /// The less likely side of a copy.
    pub other_address: Option<usize>,
    /// Otherwise an interrupt in the midst of the instruction looks the same.
    pub is_certain: bool,
}
