//! What a prefetcher sees, and what it may ask for.

use super::{Counters, Kind, Line, Lookahead, Parameters};
use crate::ConfigError;

/// Fetches lines into a cache ahead of demand. Each core has its own, at the shared level too.
pub trait Prefetcher {
    /// Sees each demand access of its core to its cache, in the warm-up too.
    fn observe(&mut self, demand: Demand, lookahead: &Lookahead, prefetches: &mut Prefetches);

    /// Sees each line that its cache fetched for its core, when that arrives.
    fn fill(&mut self, _: Fill) {}

    /// Whether `observe` also sees the prefetches that come from a higher level.
    fn observes_prefetches(&self) -> bool {
        false
    }

    /// Reads the policy's parameters, before any other call.
    fn configure(&mut self, _: &mut Parameters) -> Result<(), ConfigError> {
        Ok(())
    }

    /// What the policy has counted so far.
    fn counters(&self) -> Counters {
        Counters::new()
    }
}

/// A demand access to a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// The line that it wants.
    pub line: Line,
    /// The instruction that made it.
    pub pc: u64,
    /// What it does.
    pub kind: Kind,
    /// The core that made it.
    pub core: usize,
    /// When. The untimed warm-up stays at 0.
    pub cycle: u64,
    /// Whether the cache had the line.
    pub hit: bool,
    /// Whether this is the first use of a line that was prefetched, or is being.
    pub prefetched: bool,
}

/// A line that has arrived in a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fill {
    /// The line.
    pub line: Line,
    /// Whether a prefetch into this cache asked for it, even if a demand has since.
    pub prefetched: bool,
    /// The line that left for it, which is the same one if it bypassed the cache.
    pub evicted: Option<Line>,
    /// When. The untimed warm-up stays at 0.
    pub cycle: u64,
}

/// A level of the caches, from the nearest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// L1I for a prefetcher there, and otherwise L1D.
    #[default]
    L1,
    /// The core's second level.
    L2,
    /// The shared last level.
    Llc,
}

/// The lines that a prefetcher asks for after one access.
#[derive(Debug, Default)]
pub struct Prefetches {
    pub(crate) lines: Vec<(Line, Level)>,
    /// The prefetcher's own.
    pub(crate) level: Level,
    /// The miss buffers that each level can still spare.
    pub(crate) room: [usize; 3],
}

impl Prefetches {
    /// Asks for a line, or returns `false` if the cache has no miss buffer to spare. A line that
    /// is present or on its way is not fetched again.
    pub fn request(&mut self, line: Line) -> bool {
        self.request_into(self.level, line)
    }

    /// Likewise for a level further from the core, which leaves the nearer ones as they are. A
    /// level nearer than the prefetcher's own stands for its own.
    pub fn request_into(&mut self, level: Level, line: Line) -> bool {
        let level = level.max(self.level);
        let room = &mut self.room[level as usize];
        let fits = *room > 0;
        if fits {
            *room -= 1;
            self.lines.push((line, level));
        }
        fits
    }
}
