//! Samples of a thread's time on a core.

/// What a sample found its thread doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleKind {
    /// Running the program's own code.
    Running,
    /// Running inside a recorded call, or the recorder.
    InCall,
    /// In a page fault on a mapped file.
    Faulting,
    /// No sample, but word that from now on some of the process's threads give none.
    Unsampled,
}

impl SampleKind {
    /// Every kind, in the order of their numbers.
    pub const ALL: &[Self] = &[Self::Running, Self::InCall, Self::Faulting, Self::Unsampled];
}

/// Stands for a stretch of a thread's time, which ends at the record's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// What the thread did.
    pub kind: SampleKind,
    /// When the stretch began.
    pub since_ticks: u64,
    /// How long the thread did that on a core.
    pub cpu_ns: u64,
    /// The pages that its faults mapped, counting one for each.
    pub faulted_bytes: u64,
    /// The interrupted code and its callers.
    pub stack: Option<u32>,
    /// The mapped file.
    pub file: Option<u32>,
}

impl Sample {
    /// One with no faults, stack or file.
    pub fn new(kind: SampleKind, since_ticks: u64, cpu_ns: u64) -> Self {
        Self {
            kind,
            since_ticks,
            cpu_ns,
            faulted_bytes: 0,
            stack: None,
            file: None,
        }
    }
}
