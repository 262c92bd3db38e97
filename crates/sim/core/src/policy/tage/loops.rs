//! The loop predictor: counts the turns of loops that are too long for the history.

use crate::policy::counter::Counter;

const ENTRIES: usize = 64;
/// Runs of equal length after which an entry is believed.
const CONFIDENT: u8 = 3;
/// How many newcomers an entry that has helped turns away.
const LONGEST_LEASE: u8 = 15;

#[derive(Clone, Copy, Default)]
struct Loop {
    pc: u64,
    /// The direction that stays in the loop.
    stays: bool,
    turns: u16,
    last_turns: u16,
    confidence: u8,
    lease: u8,
}

impl Loop {
    fn predict(&self, pc: u64) -> Option<bool> {
        (self.pc == pc && self.confidence == CONFIDENT)
            .then_some(self.stays == (self.turns != self.last_turns))
    }

    fn count(&mut self, taken: bool) {
        if taken == self.stays {
            self.turns = self.turns.saturating_add(1);
            if self.turns > self.last_turns {
                self.confidence = 0;
            }
            return;
        }
        if self.turns == 0 {
            // Two exits in a row: the entry was made with the directions swapped.
            *self = Self {
                pc: self.pc,
                stays: taken,
                ..Self::default()
            };
            return;
        }
        self.confidence = if self.turns == self.last_turns {
            CONFIDENT.min(self.confidence + 1)
        } else {
            0
        };
        self.last_turns = std::mem::take(&mut self.turns);
    }
}

pub(super) struct Loops {
    loops: [Loop; ENTRIES],
    /// Whether this has been right when it disagreed with the rest.
    trusted: Counter<7>,
}

impl Loops {
    pub fn new() -> Self {
        Self {
            loops: [Loop::default(); _],
            trusted: Counter::default(),
        }
    }

    pub fn predict(&self, pc: u64) -> Option<bool> {
        self.loops[index(pc)]
            .predict(pc)
            .filter(|_| self.trusted.taken())
    }

    pub fn train(&mut self, pc: u64, taken: bool, others_said: bool) {
        let entry = &mut self.loops[index(pc)];
        if entry.pc == pc {
            if let Some(said) = entry.predict(pc).filter(|&said| said != others_said) {
                self.trusted.train(said == taken);
                entry.lease = if said == taken { LONGEST_LEASE } else { 0 };
            }
            entry.count(taken);
        } else if others_said != taken {
            match entry.lease.checked_sub(1) {
                Some(lease) => entry.lease = lease,
                // A misprediction is most likely a loop's exit.
                None => {
                    *entry = Loop {
                        pc,
                        stays: !taken,
                        lease: CONFIDENT,
                        ..Loop::default()
                    }
                }
            }
        }
    }
}

fn index(pc: u64) -> usize {
    (pc ^ pc >> 6) as usize % ENTRIES
}
