//! The calls that a thread is in, followed through its trace.

use rustc_hash::FxHashMap;
use wakeline_sim_trace::{Instruction, Kind};

/// Enough to get from a wait in the C library, through a runtime, to the program's own code.
const FRAMES_KEPT: usize = 12;
/// A program that leaves functions without returning must not fill memory.
const DEEPEST: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Stacks {
    /// Each open call's address, and the address that it returns to.
    open: Vec<(u64, u64)>,
    numbers: FxHashMap<Vec<u64>, u32>,
    scratch: Vec<u64>,
    /// By number, addresses from the innermost outwards.
    pub all: Vec<Vec<u64>>,
}

impl Stacks {
    pub fn start_thread(&mut self) {
        self.open.clear();
    }

    #[inline]
    pub fn follow(&mut self, instruction: &Instruction) {
        match instruction.kind {
            Kind::Call | Kind::IndirectCall => {
                if self.open.len() == DEEPEST {
                    self.open.drain(..DEEPEST / 2);
                }
                self.open.push((instruction.pc, instruction.end()));
            }
            Kind::Return => {
                let returns_here = |call: &(u64, u64)| Some(call.1) == instruction.successor;
                if let Some(depth) = self.open.iter().rposition(returns_here) {
                    self.open.truncate(depth);
                }
            }
            _ => {}
        }
    }

    /// The number of the stack that has `pc` on top.
    pub fn at(&mut self, pc: u64) -> u32 {
        let callers = self.open.iter().rev().map(|call| call.0);
        self.scratch.clear();
        self.scratch
            .extend([pc].into_iter().chain(callers).take(FRAMES_KEPT));
        if let Some(&number) = self.numbers.get(&self.scratch) {
            return number;
        }
        let number = self.all.len() as u32;
        self.all.push(self.scratch.clone());
        self.numbers.insert(self.scratch.clone(), number);
        number
    }
}
