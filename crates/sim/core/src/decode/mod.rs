//! Turns an instruction's bytes, or its lists of registers, into micro-ops.
//!
//! Decoding is a pure function, which a core calls once for each address. The kind of branch comes from the trace,
//! so control flow is right even for an opcode that is not known. Such an opcode becomes one integer micro-op with
//! [`Instruction::fallback`] set.

mod aarch64;
mod listed;
mod scarab;
mod shape;
#[cfg(test)]
mod tests;
mod x86;

pub use listed::{ChampSimRecord, champsim};

use crate::{BranchKind, Instruction};
use shape::Shape;

/// What an instruction's bytes are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86.
    X86,
    /// 64-bit Arm. SVE and SME instructions get the fallback.
    Aarch64,
    /// DynamoRIO's synthetic encodings, which hold registers and a category.
    RegisterDependences,
}

/// What an instruction may have to do with other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncRole {
    /// An atomic change that depends on what it finds, as an attempt on a lock does.
    CompareAndSwap,
    /// An atomic exchange.
    Exchange,
    /// Any other atomic change.
    Update,
    /// The hint that a spin loop gives.
    Pause,
    /// An access to the C library's record of its own thread.
    UsesThreadRecord {
        /// From the start of the record.
        offset: u64,
    },
}

impl InstructionSet {
    /// `None` for most instructions, and for all of a set that has no opcodes.
    pub fn sync_role(self, bytes: &[u8]) -> Option<SyncRole> {
        match self {
            Self::X86_64 => x86::sync_role(64, bytes),
            Self::X86 => x86::sync_role(32, bytes),
            Self::Aarch64 => aarch64::sync_role(bytes),
            Self::RegisterDependences => None,
        }
    }

    /// Decodes one whole instruction, which the trace says is this kind of branch.
    pub fn decode(self, bytes: &[u8], branch: Option<BranchKind>) -> Instruction {
        let shape = match self {
            Self::X86_64 => x86::shape(64, bytes),
            Self::X86 => x86::shape(32, bytes),
            Self::Aarch64 => aarch64::shape(bytes),
            Self::RegisterDependences => listed::register_dependences(bytes),
        };
        Instruction {
            fallback: shape.is_none(),
            ..shape.unwrap_or_else(Shape::unknown).lower(branch)
        }
    }

    /// Like [`Self::decode`], with the micro-ops and latencies that Scarab gives x86-64.
    pub fn decode_as_scarab(self, bytes: &[u8], branch: Option<BranchKind>) -> Instruction {
        let known = (self == Self::X86_64).then(|| scarab::decode(bytes, branch));
        known
            .flatten()
            .unwrap_or_else(|| self.decode(bytes, branch))
    }
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn contains_any(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}
