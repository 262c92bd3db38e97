//! A two-bit counter for each branch.

use super::counter::Counter;
use super::{Branch, DirectionPredictor, Lookahead};
use crate::BranchKind;

const INDEX_BITS: u32 = 13;

pub(crate) struct Bimodal {
    counters: Box<[Counter<2>; 1 << INDEX_BITS]>,
}

impl Bimodal {
    pub fn new() -> Self {
        Self {
            counters: Box::new([Counter::default(); _]),
        }
    }

    pub(super) fn counter(&self, pc: u64) -> Counter<2> {
        self.counters[index(pc)]
    }

    pub fn taken(&self, pc: u64) -> bool {
        self.counter(pc).taken()
    }

    pub fn train(&mut self, pc: u64, taken: bool) {
        self.counters[index(pc)].train(taken);
    }
}

fn index(pc: u64) -> usize {
    (pc ^ pc >> INDEX_BITS) as usize % (1 << INDEX_BITS)
}

impl DirectionPredictor for Bimodal {
    fn predict(&mut self, pc: u64, _: &Lookahead) -> bool {
        self.taken(pc)
    }

    fn update(&mut self, branch: Branch) {
        if branch.kind == BranchKind::Conditional {
            self.train(branch.pc, branch.taken);
        }
    }
}
