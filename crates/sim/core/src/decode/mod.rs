//! Turns an instruction's bytes, or its lists of registers, into micro-ops.
//!
//! Decoding is a pure function, which a core calls once for each address. The kind of branch comes from the trace,
//! so control flow is right even for an opcode that is not known. Such an opcode becomes one integer micro-op with
//! [`Instruction::fallback`] set.

mod aarch64;
mod listed;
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

impl InstructionSet {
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
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn contains_any(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}
