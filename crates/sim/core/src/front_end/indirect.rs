//! The indirect predictor: a target cache, tagged by a branch's address and the path to it.

use crate::line::scramble;
use crate::policy::Branch;
use crate::table::Table;
use crate::{BranchKind, config};

/// How many bits of the history an indirect branch's target takes. A direction takes one.
const TARGET_BITS: u32 = 4;

pub(super) struct IndirectPredictor {
    targets: Table<u64>,
    history: u16,
}

impl IndirectPredictor {
    pub fn new(parameters: &config::Branch) -> Self {
        Self {
            targets: Table::new(parameters.indirect_entries, parameters.indirect_ways),
            history: 0,
        }
    }

    pub fn predict(&mut self, pc: u64) -> Option<u64> {
        self.targets.get(self.key(pc))
    }

    /// Follows the correct path. Only a miss takes an entry, so that branches with one target are
    /// left to the target buffer.
    #[inline]
    pub fn update(&mut self, branch: Branch, was_right: bool) {
        match branch.kind {
            BranchKind::Conditional => self.history = self.history << 1 | u16::from(branch.taken),
            BranchKind::IndirectJump | BranchKind::IndirectCall => {
                if !was_right {
                    self.targets.insert(self.key(branch.pc), branch.next_pc);
                }
                self.history =
                    self.history << TARGET_BITS ^ u16::from(scramble(branch.next_pc) as u8);
            }
            BranchKind::Jump | BranchKind::Call | BranchKind::Return => {}
        }
    }

    fn key(&self, pc: u64) -> u64 {
        pc ^ u64::from(self.history) << 48
    }
}
