//! A cycle-level model of out-of-order cores and their memory, driven by instruction traces.
//!
//! The caller supplies one [`InstructionStream`] a core. This crate knows no trace container, does
//! no I/O and keeps no global state.

#![forbid(unsafe_code)]

mod address_map;
mod arithmetic;
mod back_end;
pub mod cache_only;
pub mod config;
pub mod decode;
mod front_end;
mod instruction;
mod line;
mod memory;
mod path;
mod pipeline;
pub mod policy;
pub mod results;
mod ring;
mod sampling;
mod simulation;
mod statistics;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod threads;
mod watchdog;

pub use config::{Config, ConfigError};
pub use instruction::{BranchKind, Instruction, MicroOp, OpClass, Register};
pub use sampling::Sampler;
pub use simulation::Simulation;
pub use stream::{Access, AccessKind, InstructionStream, Step, StreamError, Touch, Workload};
pub use threads::{Cue, Script};

/// A time or a duration, in cycles of the cores' clock.
type Cycle = u64;

/// The time of what will not happen, or is not yet known.
const NEVER: Cycle = Cycle::MAX;

/// The numbers of the bits that are set, lowest first.
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
