//! The correct path: a core's instructions from the oldest that has not retired to the furthest
//! that has been read.
//!
//! A record depends only on the stream up to the step after it, never on when it was read. That
//! is why the depth of the lookahead changes no statistic.

mod code;
mod cues;
mod lengths;
mod lookahead;
mod reader;

pub(crate) use code::{CodeId, CodeTable};
pub(crate) use cues::{Cues, Gate};
pub use lookahead::{FetchTarget, Lookahead};

use crate::BranchKind;
use crate::config::LINE_BYTES;
use crate::line::Line;

/// One executed instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Record {
    pub pc: u64,
    pub next_pc: u64,
    /// The position after its last [`Touch`].
    pub touches_end: u64,
    pub code: CodeId,
    pub length: u8,
    pub branch: Option<BranchKind>,
    pub taken: bool,
    pub repeat: bool,
    /// How many further repeats of a string instruction it does at once.
    pub merged: u8,
    pub gate: Gate,
    /// Whether the trace goes on somewhere that this instruction does not lead.
    pub redirects: bool,
    /// Whether fetch waits until it has retired.
    pub barrier: bool,
    pub ends_target: bool,
    /// Whether the stream ends here, so that `next_pc` is not known.
    pub last: bool,
}

impl Record {
    pub fn fall_through(&self) -> u64 {
        self.pc.wrapping_add(u64::from(self.length))
    }
}

/// The part of a data access that lies in one line.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Touch {
    pub line: Line,
    /// A bit for each byte of the line.
    pub bytes: u64,
    /// The micro-op that makes it, counted within its instruction.
    pub micro_op: u32,
}

/// Whether an instruction includes the last byte of the line in which it starts.
pub(crate) fn ends_line(pc: u64, length: u8) -> bool {
    pc % LINE_BYTES + u64::from(length) >= LINE_BYTES
}
