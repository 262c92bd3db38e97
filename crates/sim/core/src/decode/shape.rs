//! What every decoder finds out about an instruction, and the one rule that makes micro-ops of it.

use crate::instruction::Role;
use crate::{BranchKind, Instruction, MicroOp, OpClass, Register};

/// Temporaries below these hold what each load read.
const RESULT: Register = Register::temporary(253);
const GATHERED: Register = Register::temporary(254);
const SPREAD: Register = Register::temporary(255);

/// An address register that the instruction moves on, whatever its data: a stack, string or indexed pointer.
pub(super) struct Update {
    pub register: Register,
    pub sources: Vec<Register>,
}

impl Update {
    /// The register changes by a constant.
    pub fn step(register: Register) -> Self {
        Self {
            register,
            sources: vec![register],
        }
    }
}

#[derive(Default)]
pub(super) struct Shape {
    /// The work that is done on the data. `None` if it is only moved to or from memory.
    pub work: Option<OpClass>,
    /// The registers that hold its data. Those that only form an address are not among them.
    pub sources: Vec<Register>,
    pub destinations: Vec<Register>,
    /// The address registers of each load.
    pub loads: Vec<Vec<Register>>,
    /// The address registers of each store.
    pub stores: Vec<Vec<Register>>,
    pub updates: Vec<Update>,
    pub serializing: bool,
    pub zeroing: bool,
    /// The role of its micro-ops of one class.
    pub role: Option<(OpClass, Role)>,
}

impl Shape {
    pub fn of(work: OpClass) -> Self {
        Self {
            work: Some(work),
            ..Self::default()
        }
    }

    pub fn unknown() -> Self {
        Self::of(OpClass::Integer)
    }

    /// Loads, then the work, then stores, then updates. Memory and updates see the registers as they were before the
    /// instruction, so that no result delays an address.
    pub fn lower(self, branch: Option<BranchKind>) -> Instruction {
        let special = self.role;
        let mut instruction = self.lower_plainly(branch);
        if let Some((class, role)) = special {
            let of_class = (instruction.micro_ops.iter_mut()).filter(|op| op.class == class);
            of_class.for_each(|op| op.role = role);
        }
        instruction
    }

    fn lower_plainly(self, branch: Option<BranchKind>) -> Instruction {
        let work = match (branch, self.work) {
            (Some(_), _) => Some(OpClass::Branch),
            (None, None) if self.loads.is_empty() && self.stores.is_empty() => {
                Some(OpClass::Integer)
            }
            (None, work) => work,
        };
        let mut ops = MicroOps::default();
        let mut data = self.sources;
        let is_plain_load = work.is_none() && self.stores.is_empty() && self.loads.len() == 1;
        if is_plain_load {
            ops.push(
                OpClass::Load,
                &[&self.loads[0][..], &data].concat(),
                &self.destinations,
            );
            ops.update(&self.updates);
            return ops.finish(branch, self.serializing);
        }
        for (number, address) in (0..).zip(&self.loads) {
            ops.push(OpClass::Load, address, &[Register::temporary(number)]);
            data.push(Register::temporary(number));
        }
        match work {
            // A call stores its own address, and the branch comes last.
            Some(OpClass::Branch) => {
                ops.store(&self.stores, &[]);
                ops.update(&self.updates);
                ops.push(OpClass::Branch, &data, &self.destinations);
                return ops.finish(branch, self.serializing);
            }
            Some(class) if self.zeroing => ops
                .0
                .push(MicroOp::new(class, &data, &self.destinations).zeroing()),
            Some(class) if self.stores.is_empty() => ops.push(class, &data, &self.destinations),
            Some(class) => {
                let is_address = |it: &Register| self.stores.iter().any(|store| store.contains(it));
                let (late, early): (Vec<_>, Vec<_>) =
                    self.destinations.into_iter().partition(is_address);
                ops.push(class, &data, &[&early[..], &[RESULT]].concat());
                ops.store(&self.stores, &[RESULT]);
                ops.copy(&[RESULT], &late);
            }
            None => {
                ops.store(&self.stores, &data);
                ops.copy(&data, &self.destinations);
            }
        }
        ops.update(&self.updates);
        ops.finish(branch, self.serializing)
    }
}

#[derive(Default)]
pub(super) struct MicroOps(pub Vec<MicroOp>);

impl MicroOps {
    /// Adds one micro-op, or a chain of them if one has no room for so many registers.
    pub fn push(&mut self, class: OpClass, sources: &[Register], destinations: &[Register]) {
        let (mut sources, destinations) = (distinct(sources), distinct(destinations));
        while sources.len() > MicroOp::MAX_SOURCES {
            let part = sources.split_off(sources.len() - MicroOp::MAX_SOURCES);
            self.0
                .push(MicroOp::new(OpClass::Integer, &part, &[GATHERED]));
            sources.push(GATHERED);
        }
        if destinations.len() <= MicroOp::MAX_DESTINATIONS {
            return self.0.push(MicroOp::new(class, &sources, &destinations));
        }
        self.0.push(MicroOp::new(class, &sources, &[SPREAD]));
        let parts = destinations.chunks(MicroOp::MAX_DESTINATIONS);
        self.0
            .extend(parts.map(|part| MicroOp::new(OpClass::Integer, &[SPREAD], part)));
    }

    pub fn copy(&mut self, sources: &[Register], destinations: &[Register]) {
        if !destinations.is_empty() {
            self.push(OpClass::Integer, sources, destinations);
        }
    }

    pub fn store(&mut self, addresses: &[Vec<Register>], data: &[Register]) {
        for address in addresses {
            self.push(OpClass::Store, &[address, data].concat(), &[]);
        }
    }

    pub fn update(&mut self, updates: &[Update]) {
        for update in updates {
            self.copy(&update.sources, &[update.register]);
        }
    }

    fn finish(self, branch: Option<BranchKind>, serializing: bool) -> Instruction {
        Instruction {
            micro_ops: self.0,
            branch,
            serializing,
            fallback: false,
        }
    }
}

fn distinct(registers: &[Register]) -> Vec<Register> {
    let mut registers = registers.to_vec();
    registers.sort();
    registers.dedup();
    registers
}
