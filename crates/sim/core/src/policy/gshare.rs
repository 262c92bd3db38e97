//! Two-bit counters chosen by a branch's address and the directions of those before it.

use super::counter::Counter;
use super::{Branch, DirectionPredictor, Lookahead};
use crate::BranchKind;

pub(super) struct Gshare {
    counters: Vec<Counter<2>>,
    history: u16,
}

impl Gshare {
    pub fn new() -> Self {
        Self {
            counters: vec![Counter::default(); 1 << u16::BITS],
            history: 0,
        }
    }

    fn counter(&mut self, pc: u64) -> &mut Counter<2> {
        &mut self.counters[usize::from(pc as u16 ^ self.history)]
    }
}

impl DirectionPredictor for Gshare {
    fn predict(&mut self, pc: u64, _: &Lookahead) -> bool {
        self.counter(pc).taken()
    }

    fn update(&mut self, branch: Branch) {
        if branch.kind == BranchKind::Conditional {
            self.counter(branch.pc).train(branch.taken);
            self.history = self.history << 1 | u16::from(branch.taken);
        }
    }
}
