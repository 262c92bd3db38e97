//! The processes of a run.

use crate::ProcessId;

/// One process, from its fork to its end, across every `exec`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    /// The kernel's number for it.
    pub pid: u32,
    /// The process that started it, if that is part of the run.
    pub parent: Option<ProcessId>,
    /// Its rank in a parallel job.
    pub rank: Option<u32>,
    /// The machine it ran on.
    pub host: String,
    /// The arguments of the last program it ran, as raw bytes.
    pub command: Vec<Vec<u8>>,
    /// When it was first seen, counted from the start of the run.
    pub start_ns: u64,
    /// When it was seen to end.
    pub end_ns: Option<u64>,
    /// How it ended.
    pub exit: Exit,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// It is gone, and nothing recorded how.
    #[default]
    Unknown,
    /// It was still running when the log was written.
    Running,
    /// It exited with this code.
    Code(u8),
    /// This signal killed it.
    Signal(u8),
}
