//! Calls that are counted, but are no events.

use wakeline_calls::named;

use crate::{Op, StackId};

named! {
    /// What a call that is left out was made on.
    LeftOutKind {
        /// A pipe or FIFO.
        Pipe = "pipe",
        /// A socket.
        Socket = "socket",
        /// A terminal.
        Terminal = "terminal",
        /// An excluded file, one of the kernel's, or an event counter.
        Other = "other",
    }
}

/// Sums over calls that are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOutSums {
    /// How many were made.
    pub calls: u64,
    /// The bytes that they moved.
    pub bytes: u64,
    /// How long those that returned took.
    pub duration_ns: u64,
}

impl LeftOutSums {
    /// Adds `other` to these.
    pub fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
    }
}

/// The calls of one operation, from one stack, on one kind of file that is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeftOut {
    /// The kind of file.
    pub kind: LeftOutKind,
    /// What they did.
    pub op: Op,
    /// The callers; `None` if stacks were off.
    pub stack: Option<StackId>,
    /// Their sums.
    pub sums: LeftOutSums,
}
