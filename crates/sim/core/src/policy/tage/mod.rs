//! TAGE with a statistical corrector and a loop predictor, after Seznec, in about 64 KiB.

mod corrector;
mod history;
mod loops;

use corrector::Corrector;
use history::History;
use loops::Loops;

use super::counter::Counter;
use super::{Bimodal, Branch, DirectionPredictor, Lookahead};
use crate::BranchKind;

const TABLES: usize = 12;
const INDEX_BITS: u32 = 11;
const TAG_BITS: u32 = 12;
/// A geometric series.
const HISTORY_LENGTHS: [usize; TABLES] = [6, 10, 16, 26, 42, 67, 108, 174, 281, 453, 730, 1177];
const MOST_USEFUL: u8 = 3;
const ALLOCATIONS: usize = 2;
/// When allocation has failed this much more often than it has worked, all entries age.
const AGEING_PRESSURE: u32 = 1024;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Has a bit above the tag's, so that an empty entry matches nothing.
    tag: u16,
    direction: Counter<3>,
    useful: u8,
}

/// What `predict` found, for `update`.
#[derive(Default)]
struct Lookup {
    indices: [usize; TABLES],
    tags: [u16; TABLES],
    /// The matching table with the longest history, and the one after it.
    provider: Option<usize>,
    alternate: Option<usize>,
    provider_says: bool,
    alternate_says: bool,
    tage_says: bool,
    /// After the corrector.
    corrected: bool,
}

pub(super) struct Tage {
    base: Bimodal,
    tables: Vec<[Entry; 1 << INDEX_BITS]>,
    history: History,
    /// Whether the alternate is a better guide than a provider that is new.
    prefer_alternate: Counter<5>,
    pressure: u32,
    corrector: Corrector,
    loops: Loops,
    lookup: Lookup,
}

impl Tage {
    pub fn new() -> Self {
        Self {
            base: Bimodal::new(),
            tables: vec![[Entry::default(); _]; TABLES],
            history: History::new(),
            prefer_alternate: Counter::weakly(true),
            pressure: 0,
            corrector: Corrector::new(),
            loops: Loops::new(),
            lookup: Lookup::default(),
        }
    }

    fn entry(&mut self, table: usize) -> &mut Entry {
        &mut self.tables[table][self.lookup.indices[table] % (1 << INDEX_BITS)]
    }

    /// A table's vote, or the base predictor's, scaled to ±7.
    fn vote(&mut self, table: Option<usize>, pc: u64) -> i32 {
        match table {
            Some(table) => self.entry(table).direction.vote(),
            None => self.base.counter(pc).vote() * 7 / 3,
        }
    }

    fn train(&mut self, table: Option<usize>, pc: u64, taken: bool) {
        match table {
            Some(table) => self.entry(table).direction.train(taken),
            None => self.base.train(pc, taken),
        }
    }

    fn train_tables(&mut self, pc: u64, taken: bool) {
        let Lookup {
            provider,
            alternate,
            provider_says,
            alternate_says,
            ..
        } = self.lookup;
        if provider_says != taken && self.lookup.tage_says != taken {
            self.allocate(provider.map_or(0, |table| table + 1), taken);
        }
        if let Some(table) = provider {
            let is_new = self.entry(table).direction.is_weak();
            if provider_says != alternate_says {
                if is_new {
                    self.prefer_alternate.train(alternate_says == taken);
                }
                let useful = &mut self.entry(table).useful;
                *useful = if provider_says == taken {
                    MOST_USEFUL.min(*useful + 1)
                } else {
                    useful.saturating_sub(1)
                };
            }
            if is_new && provider_says != taken {
                self.train(alternate, pc, taken);
            }
        }
        self.train(provider, pc, taken);
    }

    fn allocate(&mut self, first_table: usize, taken: bool) {
        let mut left = ALLOCATIONS;
        let mut table = first_table;
        while table < TABLES && left > 0 {
            if self.entry(table).useful == 0 {
                let tag = self.lookup.tags[table];
                *self.entry(table) = Entry {
                    tag,
                    direction: Counter::weakly(taken),
                    useful: 0,
                };
                self.pressure = self.pressure.saturating_sub(1);
                left -= 1;
                // Neighbouring tables see nearly the same history.
                table += 2;
            } else {
                self.pressure += 1;
                table += 1;
            }
        }
        if self.pressure >= AGEING_PRESSURE {
            self.pressure = 0;
            self.tables
                .iter_mut()
                .flatten()
                .for_each(|entry| entry.useful /= 2);
        }
    }
}

impl DirectionPredictor for Tage {
    fn predict(&mut self, pc: u64, _: &Lookahead) -> bool {
        self.history
            .hash(pc, &mut self.lookup.indices, &mut self.lookup.tags);
        let mut matching = 0u32;
        for table in 0..TABLES {
            matching |= u32::from(self.entry(table).tag == self.lookup.tags[table]) << table;
        }
        let longest = |tables: u32| tables.checked_ilog2().map(|table| table as usize);
        let provider = longest(matching);
        let alternate = provider.and_then(|table| longest(matching ^ 1 << table));
        let (provider_vote, alternate_vote) = (self.vote(provider, pc), self.vote(alternate, pc));
        let distrusted =
            provider.is_some() && provider_vote.abs() == 1 && self.prefer_alternate.taken();
        let tage_says = if distrusted {
            alternate_vote > 0
        } else {
            provider_vote > 0
        };
        let corrected = self.corrector.predict(pc, tage_says, provider_vote.abs());

        let lookup = &mut self.lookup;
        (lookup.provider, lookup.provider_says) = (provider, provider_vote > 0);
        (lookup.alternate, lookup.alternate_says) = (alternate, alternate_vote > 0);
        (lookup.tage_says, lookup.corrected) = (tage_says, corrected);
        self.loops.predict(pc).unwrap_or(corrected)
    }

    fn update(&mut self, branch: Branch) {
        if branch.kind == BranchKind::Conditional {
            self.loops
                .train(branch.pc, branch.taken, self.lookup.corrected);
            self.corrector.train(branch.pc, branch.taken);
            self.train_tables(branch.pc, branch.taken);
        }
        self.history.push(branch);
    }

    fn pass(&mut self, branch: Branch, _: &Lookahead) {
        if branch.kind == BranchKind::Conditional {
            self.corrector.follow(branch.pc, branch.taken);
        }
        self.history.push(branch);
    }
}
