//! The full unwind, which writes down everything that its result depends on.

#[cfg(feature = "dwarf")]
mod frame;
#[cfg(feature = "dwarf")]
mod hidden;
mod inputs;
#[cfg(not(feature = "dwarf"))]
mod no_walker;
#[cfg(feature = "dwarf")]
mod row;
#[cfg(feature = "dwarf")]
mod rule;
#[cfg(feature = "dwarf")]
mod untabled;
#[cfg(feature = "dwarf")]
mod walker;

#[cfg(feature = "dwarf")]
pub use hidden::leave_hidden_frames;
pub use inputs::{Input, Question};
pub(crate) use inputs::{Inputs, MAX_INPUTS};
#[cfg(not(feature = "dwarf"))]
pub(crate) use no_walker::{Rule, Walker};
#[cfg(feature = "dwarf")]
pub(crate) use {rule::Rule, walker::Walker};

pub(crate) static WALKERS: crate::heap::Pool<Walker> = crate::heap::Pool::new();

/// Where a frame's execution stands.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) pc: u64,
    /// `pc` follows a call, which may be its function's last instruction.
    pub(crate) after_call: bool,
}

impl Position {
    /// An address inside the instruction that the frame is executing.
    fn address(self) -> u64 {
        self.pc.wrapping_sub(self.after_call.into())
    }
}

/// Keeps rules between walks.
pub(crate) trait RuleStore {
    fn get(&self, position: Position) -> Option<&Rule>;
    /// May decline to keep the rule.
    fn put(&mut self, position: Position, rule: Rule);
}

/// The result of a walk.
pub struct Walk<'a> {
    /// As in [`Stack::frames`](crate::Stack::frames).
    pub frames: &'a [u64],
    /// Whether outer frames are missing.
    pub cut: bool,
    /// Whether it left a signal handler.
    pub crossed_signal: bool,
    pub(crate) inputs: &'a Inputs,
    stack_pointers: &'a [u64],
}

impl Walk<'_> {
    /// Whether `address` is in the machine stack frame of the function with this index.
    pub fn frame_holds(&self, index: usize, address: u64) -> bool {
        let bounds = self.stack_pointers.get(index..index + 2);
        bounds.is_some_and(|bounds| (bounds[0]..bounds[1]).contains(&address))
    }
}
