//! Instruction lengths for traces that have none.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::BranchKind;

const LONGEST: u64 = 15;
const GUESS: u8 = 4;
const DEEPEST_CALLS: usize = 1024;

#[derive(Default)]
pub(super) struct Lengths {
    /// Of the branches that have fallen through or been returned to.
    known: FxHashMap<u64, u8>,
    open_calls: VecDeque<u64>,
}

impl Lengths {
    /// The length of the instruction at `pc`, judged by where it and earlier instructions went.
    pub fn infer(&mut self, pc: u64, next_pc: u64, branch: Option<BranchKind>, taken: bool) -> u8 {
        let Some(kind) = branch else {
            return gap(pc, next_pc).unwrap_or(GUESS);
        };
        match kind {
            BranchKind::Conditional if !taken => self.learn(pc, next_pc),
            BranchKind::Call | BranchKind::IndirectCall => {
                if self.open_calls.len() == DEEPEST_CALLS {
                    self.open_calls.pop_front();
                }
                self.open_calls.push_back(pc);
            }
            BranchKind::Return => {
                if let Some(call) = self.open_calls.pop_back() {
                    self.learn(call, next_pc);
                }
            }
            _ => {}
        }
        self.known.get(&pc).copied().unwrap_or(GUESS)
    }

    fn learn(&mut self, pc: u64, following: u64) {
        if let Some(length) = gap(pc, following) {
            self.known.insert(pc, length);
        }
    }
}

fn gap(pc: u64, following: u64) -> Option<u8> {
    let bytes = following.wrapping_sub(pc);
    (1..=LONGEST).contains(&bytes).then_some(bytes as u8)
}
