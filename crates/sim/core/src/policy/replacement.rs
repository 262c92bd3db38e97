//! What a replacement policy sees and decides.

use super::{Counters, Kind, Line, Lookahead, Parameters};
use crate::ConfigError;

/// The shape of a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// Its sets.
    pub sets: usize,
    /// The lines in a set.
    pub ways: usize,
}

/// What caused a lookup or a fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The line.
    pub line: Line,
    /// The instruction that wanted it, or that set off its prefetch. 0 for a write-back.
    pub pc: u64,
    /// What it is wanted for.
    pub kind: Kind,
    /// The core that it came from.
    pub core: usize,
    /// When. The untimed warm-up stays at 0.
    pub cycle: u64,
}

/// Chooses the line that leaves a full set. Each cache has its own.
///
/// A policy that needs only places implements `hit`, `fill` and `victim`. One that needs to know
/// the cause implements the methods that take a [`Reference`], which by default call those.
pub trait Replacement {
    /// A line was found in this place.
    fn hit(&mut self, _set: usize, _way: usize) {}

    /// A new line was put in this place.
    fn fill(&mut self, _set: usize, _way: usize) {}

    /// The way to empty, as an index into `lines`. `lookaheads` are those of the cores that use
    /// this cache.
    fn victim(&mut self, set: usize, lines: &[Line], lookaheads: &[Lookahead]) -> usize;

    /// A hit, with its cause.
    fn hit_by(&mut self, set: usize, way: usize, _: &Reference) {
        self.hit(set, way);
    }

    /// A lookup did not find its line, which may already be on its way.
    fn miss_by(&mut self, _set: usize, _: &Reference) {}

    /// A fill, with its cause. Whatever was in that place has gone.
    fn fill_by(&mut self, set: usize, way: usize, _: &Reference) {
        self.fill(set, way);
    }

    /// The victim for this new line, or `None` to let it bypass the cache. L2 includes the first
    /// levels, so a line that bypasses it bypasses them too.
    fn victim_for(
        &mut self,
        set: usize,
        lines: &[Line],
        lookaheads: &[Lookahead],
        _: &Reference,
    ) -> Option<usize> {
        Some(self.victim(set, lines, lookaheads))
    }

    /// Whether the policy makes no sense while `run.lookahead` is 0.
    fn needs_lookahead(&self) -> bool {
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
