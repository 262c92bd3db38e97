//! The time that libraries and runtimes spend around a line's calls.

use crate::position::Position;

/// What libraries and runtimes do around calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Work {
    /// Passing calls on, which fewer calls would spare.
    PerCall,
    Listing,
    Compression,
    Formatting,
    Decoding,
    /// Laying data out in a binary format.
    Conversion,
    /// Whatever HDF5, netCDF or PnetCDF does within a recorded call.
    InCall,
}

impl Work {
    pub(super) const ALL: &[Self] = &[
        Self::PerCall,
        Self::Listing,
        Self::Compression,
        Self::Formatting,
        Self::Decoding,
        Self::Conversion,
        Self::InCall,
    ];
}

/// By [`Work`]: the unclaimed time that the run waited for, and the costliest line with its time.
#[derive(Clone, Copy, Default)]
pub(super) struct LibraryTime([(f64, (f64, Position)); Work::ALL.len()]);

impl LibraryTime {
    pub(super) fn add(&mut self, work: Work, ns: f64, position: Position) {
        let (sum, costliest) = &mut self.0[work as usize];
        *sum += ns;
        if ns > costliest.0 {
            *costliest = (ns, position);
        }
    }

    pub(super) fn ns(&self, work: Work) -> f64 {
        self.0[work as usize].0
    }

    pub(super) fn total_ns(&self) -> f64 {
        self.0.iter().map(|it| it.0).sum()
    }

    pub(super) fn position(&self, work: Work) -> Position {
        self.0[work as usize].1.1
    }

    pub(super) fn claim(&mut self, work: Work, share: f64) {
        self.0[work as usize].0 *= 1.0 - share.clamp(0.0, 1.0);
    }
}
