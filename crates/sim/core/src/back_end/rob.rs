//! The reorder buffer. A micro-op's position in it is its sequence number.

use super::links::List;
use crate::front_end::PredictionOutcome;
use crate::instruction::Role;
use crate::path::CodeId;
use crate::ring::Ring;
use crate::{Cycle, NEVER, OpClass};

pub(super) type Rob = Ring<Entry>;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Differs between micro-ops that get the same position, one after the other was squashed.
    pub stamp: u32,
    pub class: OpClass,
    pub role: Role,
    pub cycles: u8,
    pub scheduler: u8,
    /// A bit for each port that it may use.
    pub ports: u64,
    /// Its instruction's.
    pub fate: PredictionOutcome,
    pub ends_instruction: bool,
    pub issued: bool,
    /// The integer and vector registers that its retirement frees.
    pub frees: [u8; 2],
    pub code: CodeId,
    /// Producers whose time is not yet known.
    pub unknown_sources: u32,
    /// The latest time of the others.
    pub ready: Cycle,
    /// When its result is there.
    pub done: Cycle,
    pub consumers: List,
    /// Its place in the load or the store queue.
    pub queue_position: u64,
}

impl Default for Entry {
    fn default() -> Self {
        Self {
            stamp: 0,
            class: OpClass::Nop,
            role: Role::Plain,
            cycles: 0,
            scheduler: 0,
            ports: 0,
            fate: PredictionOutcome::Predicted,
            ends_instruction: false,
            issued: false,
            frees: [0; 2],
            code: CodeId::UNKNOWN,
            unknown_sources: 0,
            ready: 0,
            done: NEVER,
            consumers: List::EMPTY,
            queue_position: 0,
        }
    }
}
