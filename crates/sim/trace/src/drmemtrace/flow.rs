//! Instruction entries, and where each sent control.

use std::hint::select_unpredictable;
use std::num::NonZeroU64;

use super::entry::{Entry, code};
use crate::instruction::{Instruction, Kind};

pub(super) const MAX_INSTRUCTION_BYTES: u16 = 32;

/// An instruction entry, and what came before it.
#[derive(Clone, Copy)]
pub(super) struct Upcoming {
    pub pc: u64,
    pub length: u8,
    pub code: u16,
    /// One word, because copying two just after storing one stalls the processor.
    pub target: Option<NonZeroU64>,
}

/// Whether it is a sound instruction entry that needs no translation.
#[inline(always)]
pub(super) fn is_instruction(entry: Entry) -> bool {
    // A set of bits, because a branch on the kind would be mispredicted as the program's own were.
    const CODES: u64 = ((2 << code::RETURN) - (1 << code::PLAIN))
        | 1 << code::REPEAT
        | 1 << code::TAKEN
        | 1 << code::NOT_TAKEN;
    (CODES >> entry.code.min(63) & 1 != 0) & (1..=MAX_INSTRUCTION_BYTES).contains(&entry.size)
}

/// By code: an instruction's kind, and whether the code alone says that it was taken.
static FLOWS: [(Kind, bool); 64] = {
    let mut flows = [(Kind::Plain, false); 64];
    flows[code::REPEAT as usize] = (Kind::Repeat, false);
    flows[code::JUMP as usize] = (Kind::Jump, true);
    flows[code::INDIRECT_JUMP as usize] = (Kind::IndirectJump, true);
    flows[code::CALL as usize] = (Kind::Call, true);
    flows[code::INDIRECT_CALL as usize] = (Kind::IndirectCall, true);
    flows[code::RETURN as usize] = (Kind::Return, true);
    flows[code::TAKEN as usize] = (Kind::Conditional, true);
    flows[code::NOT_TAKEN as usize] = (Kind::Conditional, false);
    flows[code::CONDITIONAL as usize] = (Kind::Conditional, false);
    flows
};

#[inline(always)]
pub(super) fn kind_of(code: u16) -> Kind {
    FLOWS[usize::from(code) % FLOWS.len()].0
}

#[inline(always)]
pub(super) fn resolve_flow(this: Upcoming, next_pc: Option<u64>, current: &mut Instruction) {
    (current.kind, current.taken) = FLOWS[usize::from(this.code) % FLOWS.len()];
    if this.code == code::CONDITIONAL {
        current.taken = next_pc.is_some_and(|pc| pc != current.end());
    }
    let target = this.target.map(NonZeroU64::get).or(next_pc);
    current.successor = select_unpredictable(current.taken, target, Some(current.end()));
}
