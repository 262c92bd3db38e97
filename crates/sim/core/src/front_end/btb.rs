//! The levels of the branch target buffer.

use crate::table::Table;
use crate::{Config, Cycle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Found {
    pub target: u64,
    /// The latency of the fastest level that has the branch.
    pub cycles: Cycle,
}

pub(super) struct Btb {
    levels: [(Table<u64>, Cycle); 3],
}

impl Btb {
    pub fn new(config: &Config) -> Self {
        let levels = [&config.btb_l0, &config.btb_l1, &config.btb_l2];
        Self {
            levels: levels
                .map(|level| (Table::new(level.entries, level.ways), level.cycles.into())),
        }
    }

    /// Finds a branch, and copies it to the faster levels.
    #[inline]
    pub fn look_up(&mut self, pc: u64) -> Option<Found> {
        for number in 0..self.levels.len() {
            let (table, cycles) = &mut self.levels[number];
            if let Some(target) = table.get(pc) {
                let found = Found {
                    target,
                    cycles: *cycles,
                };
                self.levels[..number]
                    .iter_mut()
                    .for_each(|(faster, _)| faster.insert(pc, target));
                return Some(found);
            }
        }
        None
    }

    pub fn learn(&mut self, pc: u64, target: u64) {
        self.levels
            .iter_mut()
            .for_each(|(table, _)| table.insert(pc, target));
    }
}
