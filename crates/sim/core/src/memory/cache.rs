//! The tags and banks of one cache.

use std::hint::select_unpredictable;

use crate::config::{self, LINE_BYTES};
use crate::line::{Line, Pages, reduce};
use crate::policy::{Geometry, Lookahead, Policies, Reference, Replacement};
use crate::{Config, ConfigError, Cycle};

/// A MESI state. An invalid line is simply absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Shared,
    Exclusive,
    Modified,
}

/// Whether a prefetch asked for a line that no demand has used yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Prefetched {
    #[default]
    No,
    /// By a core that was not being measured, so its use is not counted either.
    Uncounted,
    Counted,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    pub state: State,
    pub prefetched: Prefetched,
}

impl Block {
    pub fn demanded(state: State) -> Self {
        Self {
            state,
            prefetched: Prefetched::No,
        }
    }

    pub fn permits(&self, write: bool) -> bool {
        !write || self.state != State::Shared
    }
}

pub(crate) struct Cache {
    geometry: Geometry,
    pages: Pages,
    lines: Vec<Line>,
    blocks: Vec<Block>,
    pub replacement: Box<dyn Replacement>,
    bank_free: Vec<Cycle>,
    pub cycles: Cycle,
}

impl Cache {
    pub fn new(
        config: &Config,
        policies: &Policies,
        (section, cache): (&str, &config::Cache),
        pages: Pages,
    ) -> Result<Self, ConfigError> {
        let ways = cache.ways as usize;
        let sets = (cache.bytes / LINE_BYTES) as usize / ways;
        // Scarab takes the set from the bits of the virtual address.
        let (sets, pages) = match config.run.as_scarab {
            true => (1 << sets.ilog2(), Pages::Virtual),
            false => (sets, pages),
        };
        let geometry = Geometry { sets, ways };
        Ok(Self {
            geometry,
            pages,
            replacement: policies.replacement(config, section, &cache.replacement, geometry)?,
            lines: vec![Line::NONE; geometry.sets * ways],
            blocks: vec![Block::default(); geometry.sets * ways],
            bank_free: vec![0; cache.banks as usize],
            cycles: cache.cycles.into(),
        })
    }

    /// Takes a bank, modulo their number, for a cycle, and returns when the lookup is done.
    #[inline]
    pub fn occupy_bank(&mut self, bank: u64, now: Cycle) -> Cycle {
        let bank = reduce(bank, self.bank_free.len());
        let start = self.bank_free[bank].max(now);
        self.bank_free[bank] = start + 1;
        start + self.cycles
    }

    /// Finds a line, as a use of it.
    #[inline]
    pub fn access(&mut self, reference: &Reference) -> Option<&mut Block> {
        let set = self.set_of(reference.line);
        let Some(way) = self.way_of(set, reference.line) else {
            self.replacement.miss_by(set, reference);
            return None;
        };
        self.replacement.hit_by(set, way, reference);
        Some(&mut self.blocks[set * self.geometry.ways + way])
    }

    /// Finds a line, unseen by the replacement policy.
    #[inline]
    pub fn peek(&mut self, line: Line) -> Option<&mut Block> {
        let place = self.place_of(line)?;
        Some(&mut self.blocks[place])
    }

    #[inline]
    pub fn holds(&self, line: Line) -> bool {
        self.place_of(line).is_some()
    }

    /// Puts a line in, or changes the one that is there. Returns the line that had to leave, which
    /// is the new one if it bypasses the cache.
    pub fn insert(
        &mut self,
        reference: &Reference,
        block: Block,
        lookaheads: &[Lookahead],
    ) -> Option<(Line, State)> {
        let line = reference.line;
        let set = self.set_of(line);
        let first = set * self.geometry.ways;
        if let Some(way) = self.way_of(set, line) {
            self.blocks[first + way] = block;
            return None;
        }
        let way = self.way_of(set, Line::NONE).or_else(|| {
            let lines = &self.lines[first..][..self.geometry.ways];
            self.replacement
                .victim_for(set, lines, lookaheads, reference)
        });
        let Some(way) = way else {
            return Some((line, block.state));
        };
        let ways = self.geometry.ways;
        assert!(
            way < ways,
            "the replacement policy chose way {way} of {ways}"
        );
        self.replacement.fill_by(set, way, reference);
        let old_line = std::mem::replace(&mut self.lines[first + way], line);
        let old_block = std::mem::replace(&mut self.blocks[first + way], block);
        (old_line != Line::NONE).then_some((old_line, old_block.state))
    }

    #[cfg(test)]
    pub fn contents(&self) -> impl Iterator<Item = (Line, State)> {
        let states = self.blocks.iter().map(|block| block.state);
        self.lines
            .iter()
            .copied()
            .zip(states)
            .filter(|&(line, _)| line != Line::NONE)
    }

    pub fn remove(&mut self, line: Line) {
        if let Some(place) = self.place_of(line) {
            self.lines[place] = Line::NONE;
        }
    }

    #[inline]
    fn place_of(&self, line: Line) -> Option<usize> {
        let set = self.set_of(line);
        Some(set * self.geometry.ways + self.way_of(set, line)?)
    }

    #[inline]
    fn set_of(&self, line: Line) -> usize {
        reduce(line.place(self.pages), self.geometry.sets)
    }

    #[inline]
    fn way_of(&self, set: usize, line: Line) -> Option<usize> {
        // The host cannot predict the way, so all are compared.
        let ways = self.geometry.ways;
        let lines = self.lines[set * ways..][..ways].iter().enumerate();
        let way = lines.rfold(ways, |found, (way, &held)| {
            select_unpredictable(held == line, way, found)
        });
        (way < ways).then_some(way)
    }
}
