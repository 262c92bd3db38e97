//! The instructions that a core has decoded.

use rustc_hash::FxHashMap;

use crate::address_map::AddressMap;
use crate::instruction::Role;
use crate::{AccessKind, BranchKind, Instruction, MicroOp, OpClass};

/// How many earlier versions of an address are searched for one to use again.
const VERSIONS_SEARCHED: usize = 16;

/// One version of the instruction at one address. What it names never changes, so reading ahead
/// cannot alter an instruction that is in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CodeId(u32);

impl CodeId {
    /// What the wrong path finds at an address that has never run: a `Nop`.
    pub const UNKNOWN: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Code {
    pub pc: u64,
    pub first_micro_op: u32,
    pub micro_ops: u32,
    pub branch: Option<BranchKind>,
    pub serializing: bool,
    pub fallback: bool,
    pub is_fast_string: bool,
    /// For each [`AccessKind`], how many micro-ops make such accesses.
    pub memory_ops: [u32; 3],
    earlier_version: Option<CodeId>,
}

pub(crate) struct CodeTable {
    codes: Vec<Code>,
    micro_ops: Vec<MicroOp>,
    current: AddressMap<CodeId>,
    /// The version that was made last, at each address that has several.
    newest: FxHashMap<u64, CodeId>,
    zeroing_idioms: bool,
}

impl CodeTable {
    pub fn new(zeroing_idioms: bool) -> Self {
        let mut table = Self {
            codes: Vec::new(),
            micro_ops: Vec::new(),
            current: AddressMap::new(),
            newest: FxHashMap::default(),
            zeroing_idioms,
        };
        table.append(0, &completed(Instruction::default()), None);
        table
    }

    #[inline]
    pub fn get(&self, id: CodeId) -> &Code {
        &self.codes[id.index()]
    }

    #[inline]
    pub fn micro_op(&self, index: u32) -> &MicroOp {
        &self.micro_ops[index as usize]
    }

    pub fn micro_ops(&self, code: &Code) -> &[MicroOp] {
        &self.micro_ops[code.first_micro_op as usize..][..code.micro_ops as usize]
    }

    /// In the order of their ids.
    pub fn all(&self) -> &[Code] {
        &self.codes
    }

    #[inline]
    pub fn current(&mut self, pc: u64) -> Option<CodeId> {
        Some(self.current.get(pc)).filter(|&id| id != CodeId::UNKNOWN)
    }

    /// Makes `instruction` the current version at `pc`.
    pub fn define(&mut self, pc: u64, instruction: Instruction) -> CodeId {
        let mut instruction = completed(instruction);
        for micro_op in &mut instruction.micro_ops {
            if micro_op.zeroing && self.zeroing_idioms {
                *micro_op = MicroOp::new(OpClass::Nop, &[], micro_op.destinations());
            }
        }
        let newest = self.newest.get(&pc).copied().or(self.current(pc));
        let known = std::iter::successors(newest, |&id| self.get(id).earlier_version)
            .take(VERSIONS_SEARCHED)
            .find(|&id| self.instruction(id) == instruction);
        let id = known.unwrap_or_else(|| self.append(pc, &instruction, newest));
        if known.is_none() && newest.is_some() {
            self.newest.insert(pc, id);
        }
        self.current.replace(pc, id);
        id
    }

    /// A version of `id` that has a micro-op for accesses of `kind`.
    pub fn extend(&mut self, id: CodeId, kind: AccessKind) -> CodeId {
        let mut instruction = self.instruction(id);
        instruction
            .micro_ops
            .push(MicroOp::new(kind.class(), &[], &[]));
        self.define(self.get(id).pc, instruction)
    }

    fn instruction(&self, id: CodeId) -> Instruction {
        let code = self.get(id);
        Instruction {
            micro_ops: self.micro_ops(code).to_vec(),
            branch: code.branch,
            serializing: code.serializing,
            fallback: code.fallback,
        }
    }

    fn append(
        &mut self,
        pc: u64,
        instruction: &Instruction,
        earlier_version: Option<CodeId>,
    ) -> CodeId {
        let micro_ops = &instruction.micro_ops;
        let count = |kind: AccessKind| {
            micro_ops
                .iter()
                .filter(|op| op.class == kind.class())
                .count() as u32
        };
        self.codes.push(Code {
            pc,
            first_micro_op: self.micro_ops.len() as u32,
            micro_ops: micro_ops.len() as u32,
            branch: instruction.branch,
            serializing: instruction.serializing,
            fallback: instruction.fallback,
            is_fast_string: micro_ops.iter().any(|op| op.role == Role::FastString),
            memory_ops: AccessKind::ALL.map(count),
            earlier_version,
        });
        self.micro_ops.extend_from_slice(micro_ops);
        CodeId(self.codes.len() as u32 - 1)
    }
}

/// Gives every instruction a micro-op, and ends a branch with the one that resolves it, so that
/// all that follows that micro-op belongs to later instructions.
fn completed(mut instruction: Instruction) -> Instruction {
    let micro_ops = &mut instruction.micro_ops;
    if instruction.branch.is_some() {
        let resolver = match micro_ops.iter().rposition(|op| op.class == OpClass::Branch) {
            Some(index) => micro_ops.remove(index),
            None => MicroOp::new(OpClass::Branch, &[], &[]),
        };
        micro_ops.push(resolver);
    } else if micro_ops.is_empty() {
        micro_ops.push(MicroOp::new(OpClass::Nop, &[], &[]));
    }
    instruction
}
