//! One executed instruction, whatever the format.

/// How an instruction affects the flow of control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Not a branch.
    #[default]
    Plain,
    /// A further iteration of the string instruction before it. It is not fetched.
    Repeat,
    /// A jump to a fixed target.
    Jump,
    /// A jump through a register or memory.
    IndirectJump,
    /// A branch that may or may not be taken.
    Conditional,
    /// A call of a fixed target.
    Call,
    /// A call through a register or memory.
    IndirectCall,
    /// A return from a call.
    Return,
}

/// What an instruction does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// Reads it.
    Load,
    /// Writes it.
    Store,
    /// Asks for it to be brought into a data cache.
    Prefetch,
    /// Asks for it to be brought into an instruction cache.
    CodePrefetch,
}

/// One access to data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The virtual address.
    pub address: u64,
    /// Bytes. ChampSim does not say, so its accesses have 1.
    pub size: u16,
    /// Load, store or prefetch.
    pub kind: AccessKind,
}

/// A fetch, a load or a store, as [`Reader::skim`](crate::Reader::skim) gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The virtual address.
    pub address: u64,
    /// Bytes.
    pub size: u16,
    /// Whether it is the fetch that begins an instruction.
    pub is_fetch: bool,
    /// Whether it is a store.
    pub is_store: bool,
    /// That of a fetch's instruction, and otherwise `Plain`.
    pub kind: Kind,
}

/// An executed instruction. A reader reuses one for its whole stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// Its address.
    pub pc: u64,
    /// Its bytes in memory. ChampSim does not say, so there it is 0.
    pub length: u8,
    /// Branch, repeat or neither.
    pub kind: Kind,
    /// Whether it is a branch that went to its target.
    pub taken: bool,
    /// Where it sent control. The next instruction is elsewhere after a signal or a switch of
    /// threads. `None` for a taken branch whose target the trace does not show.
    pub successor: Option<u64>,
    /// Whether its bytes differ from the last that this reader saw at its address.
    pub new_code: bool,
    /// Its accesses to data, in the trace's order.
    pub accesses: Vec<Access>,
}

impl Instruction {
    /// The address that follows it in memory.
    pub fn end(&self) -> u64 {
        self.pc.wrapping_add(self.length.into())
    }
}

/// A call of the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SystemCall {
    /// Its number on the traced processor.
    pub number: u64,
    /// Its first arguments, or 0 where the tracer left them out, as it does for all but `futex`.
    pub arguments: [u64; 3],
}

/// What a trace says between two instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Markers {
    /// The first and the last timestamp, in microseconds from the year 1601.
    pub timestamps: Option<[u64; 2]>,
    /// The call that the first instruction made.
    pub system_call: Option<SystemCall>,
}
