//! Some calls that are alike in every view.

use super::cost::Cost;
use super::kind::{Kind, UNLISTED};

/// A call path in the terms of one input: a stack, and a call or one of the kinds of sampled time.
pub(super) type PathKey = [u32; 2];
pub(super) const PAGE_FAULTS: u32 = u32::MAX;
pub(super) const IO_LIBRARIES: u32 = u32::MAX - 1;

/// Where calls belong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Members {
    /// By kind. That of [`Kind::Path`] is the position of the path's site, which ranks it.
    positions: [u32; Kind::ALL.len()],
    pub(super) path: PathKey,
    /// The row in heat maps.
    pub(super) lane: Option<u32>,
}

impl Members {
    pub(super) fn none() -> Self {
        let mut members = Self {
            positions: [UNLISTED; Kind::ALL.len()],
            path: [0; 2],
            lane: None,
        };
        members[Kind::All] = 0;
        members
    }
}

impl std::ops::Index<Kind> for Members {
    type Output = u32;

    #[inline]
    fn index(&self, kind: Kind) -> &u32 {
        &self.positions[kind as usize]
    }
}

impl std::ops::IndexMut<Kind> for Members {
    #[inline]
    fn index_mut(&mut self, kind: Kind) -> &mut u32 {
        &mut self.positions[kind as usize]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) members: Members,
    /// With each byte and second counted once.
    pub(super) cost: Cost,
    /// Within their own layer.
    pub(super) own: Cost,
}

/// The tables that an entry goes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Everything,
    /// Where tallies stand for the same calls, they lack only the times.
    Times,
    /// Counters give their sizes apart from their sums.
    Sizes,
}

impl Scope {
    #[inline]
    pub(super) fn has(self, kinds: [Kind; 2]) -> bool {
        match self {
            Self::Everything => true,
            Self::Times => kinds.contains(&Kind::Time),
            Self::Sizes => kinds[1] == Kind::Size,
        }
    }
}
