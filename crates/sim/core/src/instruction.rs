//! What is the same each time that an instruction runs: its micro-ops and their registers.

use serde::{Deserialize, Serialize};

/// An architectural register. Each constructor has 256 names of its own, which the decoder assigns
/// as it likes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(u16);

impl Register {
    /// A register whose writer takes an integer physical register.
    pub const fn integer(number: u8) -> Self {
        Self(number as u16)
    }

    /// A floating-point, vector or mask register, whose writer takes a vector physical register.
    pub const fn vector(number: u8) -> Self {
        Self(0x100 | number as u16)
    }

    /// A group of flags that is renamed as one. It takes no physical register.
    pub const fn flags(number: u8) -> Self {
        Self(0x200 | number as u16)
    }

    /// A value passed between the micro-ops of one instruction. It takes no physical register.
    pub const fn temporary(number: u8) -> Self {
        Self(0x300 | number as u16)
    }

    pub(crate) const COUNT: usize = 0x400;

    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    /// The physical register file that it takes from: 0 for integers, and 1 for vectors.
    pub(crate) fn file(self) -> Option<usize> {
        Some(usize::from(self.0 >> 8)).filter(|&file| file < 2)
    }
}

/// What a micro-op does, which decides its ports and its latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OpClass {
    /// Takes a slot in the reorder buffer and no port. Its destinations are ready at once.
    Nop,
    /// Add, logic, move, compare, conditional move and address arithmetic.
    Integer,
    /// Shift and rotate.
    Shift,
    /// Integer multiply, and the bit counts that share its unit.
    Multiply,
    /// Integer divide.
    Divide,
    /// Resolves the instruction's branch.
    Branch,
    /// Vector move, logic, shuffle and simple integer arithmetic.
    Vector,
    /// Floating-point add, compare and convert.
    FloatAdd,
    /// Floating-point and vector multiply, and fused multiply-add.
    FloatMultiply,
    /// Floating-point divide and square root.
    FloatDivide,
    /// Reads memory.
    Load,
    /// Writes memory. Its sources are those of both the address and the data.
    Store,
    /// A software prefetch, which never waits for its line.
    Prefetch,
}

impl OpClass {
    /// Every class, in the order of their declaration.
    pub(crate) const ALL: [Self; 13] = [
        Self::Nop,
        Self::Integer,
        Self::Shift,
        Self::Multiply,
        Self::Divide,
        Self::Branch,
        Self::Vector,
        Self::FloatAdd,
        Self::FloatMultiply,
        Self::FloatDivide,
        Self::Load,
        Self::Store,
        Self::Prefetch,
    ];
}

/// How an instruction changes the flow of control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BranchKind {
    /// A direct branch that may fall through.
    Conditional,
    /// A direct jump.
    Jump,
    /// A direct call.
    Call,
    /// A jump through a register or memory.
    IndirectJump,
    /// A call through a register or memory.
    IndirectCall,
    /// A return.
    Return,
}

/// What a micro-op does beyond its class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// It keeps its port until it is done.
    Unpipelined,
    /// It keeps a divider for this many thirds of the configured interval.
    Divides { thirds: u8 },
    /// It waits until all before it is done and stored, and later loads wait for it.
    Fence,
    /// A load that is a fence, and takes its line for writing.
    Atomic,
    /// A store that goes past the caches.
    NonTemporal,
    /// The store of a string instruction that does a line's repeats at once.
    FastString,
}

/// One operation of the back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MicroOp {
    pub(crate) class: OpClass,
    /// How many it takes from each [`Register::file`].
    pub(crate) physical_registers: [u8; 2],
    pub(crate) zeroing: bool,
    pub(crate) role: Role,
    /// Its latency, or 0 for that of its class.
    pub(crate) cycles: u8,
    sources: Registers<{ Self::MAX_SOURCES }>,
    destinations: Registers<{ Self::MAX_DESTINATIONS }>,
}

impl MicroOp {
    /// The most registers that one micro-op reads.
    pub const MAX_SOURCES: usize = 6;
    /// The most registers that one micro-op writes.
    pub const MAX_DESTINATIONS: usize = 4;

    /// A micro-op. A register that is named twice in a list counts once.
    ///
    /// # Panics
    ///
    /// If a list has too many distinct registers. A decoder splits such work into several
    /// micro-ops.
    pub fn new(class: OpClass, sources: &[Register], destinations: &[Register]) -> Self {
        let destinations = Registers::distinct(destinations);
        let in_file = |file| {
            destinations
                .as_slice()
                .iter()
                .filter(|name| name.file() == Some(file))
                .count() as u8
        };
        Self {
            class,
            zeroing: false,
            role: match class {
                OpClass::Divide | OpClass::FloatDivide => Role::Divides { thirds: 3 },
                _ => Role::Plain,
            },
            cycles: 0,
            physical_registers: [in_file(0), in_file(1)],
            sources: Registers::distinct(sources),
            destinations,
        }
    }

    /// Marks a zeroing idiom, such as `xor eax, eax`, whose result does not depend on its sources.
    /// It becomes a `Nop` where `back_end.zeroing_idioms` is set.
    #[must_use]
    pub fn zeroing(self) -> Self {
        Self {
            zeroing: true,
            ..self
        }
    }

    #[inline]
    pub(crate) fn is_fence(&self) -> bool {
        matches!(self.role, Role::Fence | Role::Atomic)
    }

    /// What it does.
    pub fn class(&self) -> OpClass {
        self.class
    }

    /// The registers that it reads.
    pub fn sources(&self) -> &[Register] {
        self.sources.as_slice()
    }

    /// The registers that it writes.
    pub fn destinations(&self) -> &[Register] {
        self.destinations.as_slice()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Registers<const MAX: usize> {
    names: [Register; MAX],
    count: u8,
}

impl<const MAX: usize> Registers<MAX> {
    fn distinct(registers: &[Register]) -> Self {
        let mut list = Self {
            names: [Register::default(); MAX],
            count: 0,
        };
        for register in registers {
            if !list.as_slice().contains(register) {
                assert!(
                    usize::from(list.count) < MAX,
                    "a micro-op has room for {MAX} of these registers: {registers:?}"
                );
                list.names[usize::from(list.count)] = *register;
                list.count += 1;
            }
        }
        list
    }

    fn as_slice(&self) -> &[Register] {
        &self.names[..usize::from(self.count)]
    }
}

/// A decoded instruction.
///
/// A step's loads go to the `Load` micro-ops in order, and the last of those takes all that remain,
/// as a gather's does; stores and prefetches likewise. A memory micro-op that is left without an
/// access behaves as a hit. An access with no micro-op of its kind gets one without registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// In program order. None at all means one `Nop`. A branch without a `Branch` micro-op gets one
    /// at the end.
    pub micro_ops: Vec<MicroOp>,
    /// `None` unless it is a branch. A repeated string instruction is not one.
    pub branch: Option<BranchKind>,
    /// Whether fetch waits for it to retire, as after a system call or `cpuid`.
    pub serializing: bool,
    /// Whether the decoder did not know it and guessed. Such instructions are counted.
    pub fallback: bool,
}
