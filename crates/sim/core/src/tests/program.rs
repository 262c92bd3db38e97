//! Made-up traces.

use std::rc::Rc;

use crate::decode::InstructionSet;
use crate::{
    Access, AccessKind, BranchKind, Instruction, InstructionStream, MicroOp, OpClass, Register,
    Step, StreamError, Workload,
};

pub const START: u64 = 0x40_0000;

#[derive(Clone)]
pub struct Program {
    pub steps: Vec<(Step, Instruction)>,
    /// Where the next instruction goes, and how long it is.
    pub pc: u64,
    pub length: u8,
}

impl Program {
    pub fn new() -> Self {
        Self {
            steps: Vec::new(),
            pc: START,
            length: 1,
        }
    }

    pub fn of(build: impl FnOnce(&mut Self)) -> Self {
        let mut program = Self::new();
        build(&mut program);
        program
    }

    /// `body`, which is told the turn, and then a jump back to its start.
    pub fn looping(turns: u64, body: impl Fn(&mut Self, u64)) -> Self {
        Self::of(|program| {
            for turn in 0..turns {
                body(program, turn);
                program.branch(BranchKind::Jump, START);
            }
        })
    }

    pub fn len(&self) -> u64 {
        self.steps.len() as u64
    }

    pub fn instruction(&mut self, micro_ops: &[MicroOp]) -> &mut Self {
        let step = Step {
            pc: self.pc,
            length: self.length,
            ..Step::default()
        };
        self.steps.push((
            step,
            Instruction {
                micro_ops: micro_ops.to_vec(),
                ..Instruction::default()
            },
        ));
        self.pc = self.pc.wrapping_add(self.length.into());
        self
    }

    pub fn x86(&mut self, bytes: &[u8]) -> &mut Self {
        let decoded = InstructionSet::X86_64.decode(bytes, None);
        assert!(!decoded.fallback, "{bytes:x?}");
        self.instruction(&decoded.micro_ops)
    }

    pub fn last(&mut self) -> &mut (Step, Instruction) {
        self.steps.last_mut().unwrap()
    }

    pub fn op(
        &mut self,
        class: OpClass,
        sources: &[Register],
        destinations: &[Register],
    ) -> &mut Self {
        self.instruction(&[MicroOp::new(class, sources, destinations)])
    }

    /// Micro-ops that depend on nothing.
    pub fn ops(&mut self, class: OpClass, count: u64) -> &mut Self {
        for _ in 0..count {
            self.op(class, &[], &[]);
        }
        self
    }

    pub fn nops(&mut self, count: u64) -> &mut Self {
        self.ops(OpClass::Nop, count)
    }

    /// Gives the last instruction an access.
    pub fn touching(&mut self, kind: AccessKind, address: u64, bytes: u16) -> &mut Self {
        self.last().0.accesses.push(Access {
            address,
            bytes,
            kind,
        });
        self
    }

    pub fn load(
        &mut self,
        address: u64,
        sources: &[Register],
        destinations: &[Register],
    ) -> &mut Self {
        self.op(OpClass::Load, sources, destinations)
            .touching(AccessKind::Load, address, 8)
    }

    pub fn store(&mut self, address: u64, sources: &[Register]) -> &mut Self {
        self.op(OpClass::Store, sources, &[])
            .touching(AccessKind::Store, address, 8)
    }

    pub fn branch(&mut self, kind: BranchKind, target: u64) -> &mut Self {
        self.op(OpClass::Branch, &[], &[]).last().1.branch = Some(kind);
        self.last().0.taken = true;
        self.pc = target;
        self
    }

    /// A conditional branch over one `Nop`.
    pub fn skip_if(&mut self, taken: bool, sources: &[Register]) -> &mut Self {
        self.op(OpClass::Branch, sources, &[]).last().1.branch = Some(BranchKind::Conditional);
        self.last().0.taken = taken;
        if taken {
            self.pc += u64::from(self.length);
            return self;
        }
        self.nops(1)
    }

    pub fn stream(&self) -> Replay {
        Replay {
            steps: self.steps.as_slice().into(),
            next: 0,
            endless: false,
            fails: false,
        }
    }

    pub fn workload(&self, address_space: u64) -> Workload {
        self.stream().into_workload(address_space, None)
    }
}

pub struct Replay {
    steps: Rc<[(Step, Instruction)]>,
    next: usize,
    /// Whether it starts again at its end.
    pub endless: bool,
    /// Whether it ends with an error.
    pub fails: bool,
}

impl Replay {
    pub fn into_workload(self, address_space: u64, limit: Option<u64>) -> Workload {
        Workload {
            stream: Box::new(self),
            address_space,
            limit,
        }
    }
}

impl InstructionStream for Replay {
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        if self.endless {
            self.next %= self.steps.len();
        }
        let Some((next, _)) = self.steps.get(self.next) else {
            return if self.fails {
                Err("the trace is cut".into())
            } else {
                Ok(false)
            };
        };
        let mut accesses = std::mem::take(&mut step.accesses);
        accesses.clone_from(&next.accesses);
        *step = Step { accesses, ..*next };
        self.next += 1;
        Ok(true)
    }

    fn decode(&mut self) -> Result<Instruction, StreamError> {
        Ok(self.steps[self.next - 1].1.clone())
    }

    fn rewind(&mut self) -> Result<bool, StreamError> {
        self.next = 0;
        Ok(true)
    }
}
