//! What differs each time that an instruction runs, and the trait through which a core pulls it.

use crate::{BranchKind, Instruction, OpClass};

/// Why a stream could not go on. It should name the file, and say what to do.
pub type StreamError = Box<dyn std::error::Error + Send + Sync>;

/// What an access does with its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// Reads them.
    Load,
    /// Writes them.
    Store,
    /// Asks for them ahead of their use.
    Prefetch,
}

impl AccessKind {
    pub(crate) const ALL: [Self; 3] = [Self::Load, Self::Store, Self::Prefetch];

    /// The class of the micro-ops that make such accesses.
    pub(crate) fn class(self) -> OpClass {
        match self {
            Self::Load => OpClass::Load,
            Self::Store => OpClass::Store,
            Self::Prefetch => OpClass::Prefetch,
        }
    }

    pub(crate) fn of(class: OpClass) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.class() == class)
    }
}

/// One data access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The virtual address of its first byte.
    pub address: u64,
    /// Its size. 0 means unknown, and counts as 1.
    pub bytes: u16,
    /// What it does.
    pub kind: AccessKind,
}

/// One execution of an instruction.
///
/// A branch's target is the next step's `pc`. Any other jump in `pc` is a redirect, which costs a
/// refill of the front end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The instruction's address.
    pub pc: u64,
    /// Its length in bytes. Where the trace has no lengths this is 0, and the core infers them from
    /// later steps.
    pub length: u8,
    /// Whether a conditional branch was taken. Ignored for other instructions.
    pub taken: bool,
    /// Whether this is a further iteration of a string instruction, which is not fetched again.
    pub repeat: bool,
    /// Whether the code at `pc` may have changed since it was last decoded.
    pub new_code: bool,
    /// Its data accesses, in order.
    pub accesses: Vec<Access>,
}

/// A fetch, a load or a store, as [`InstructionStream::skim`] gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The virtual address.
    pub address: u64,
    /// At least 1 for a fetch.
    pub bytes: u16,
    /// Whether it is the fetch that begins an instruction.
    pub is_fetch: bool,
    /// Whether it is a store.
    pub is_store: bool,
    /// For the fetch of a branch, its kind.
    pub branch: Option<BranchKind>,
}

/// The instructions of one thread, in the order that they ran.
pub trait InstructionStream {
    /// Overwrites every field of `step` with the next instruction, or returns `false` at the end.
    ///
    /// The core passes the same `step` each time, so clearing and refilling `accesses` allocates
    /// nothing.
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError>;

    /// A faster way through plain stretches, which cache-only and sampled runs use.
    ///
    /// It passes over at most `most` steps, none a repeat or with a prefetch, replaces `touches`
    /// with theirs in order, and returns their number. That may always be 0.
    fn skim(&mut self, _most: u64, _touches: &mut Vec<Touch>) -> u64 {
        0
    }

    /// Decodes the instruction that `advance` last gave.
    ///
    /// The core keeps the result by address. It asks only at an address's first step, and at one
    /// with `new_code`.
    fn decode(&mut self) -> Result<Instruction, StreamError>;

    /// Goes back to the first instruction, or returns `false` if it cannot.
    ///
    /// Called only for a finished core that is to [keep
    /// running](crate::config::WhenFinished::KeepRunning).
    fn rewind(&mut self) -> Result<bool, StreamError> {
        Ok(false)
    }
}

/// What one core runs.
pub struct Workload {
    /// Its instructions.
    pub stream: Box<dyn InstructionStream>,
    /// Cores with equal numbers here share memory, as the threads of a process do.
    pub address_space: u64,
    /// How many instructions to measure after the warm-up. `None` runs to the end of the stream.
    pub limit: Option<u64>,
}
