//! The causes that a run's time is split among.

use std::ops::{Index, IndexMut};

/// Why a stretch of a run took its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// In a recorded call, lock waits included.
    FileCalls,
    /// In a fault on a mapped file.
    PageFaults,
    /// On a core, in code that only moves or converts data for a file.
    IoLibraries,
    /// Waiting for another rank's I/O, or for it to arrive at a collective file call.
    Peers,
    /// Blocked on a socket to something outside the run.
    Network,
    /// Ready, with no core.
    Runnable,
    /// On a core for anything else, or not observed.
    Compute,
    /// Blocked for anything else.
    OtherWaits,
}

impl Cause {
    /// Every cause, those of I/O first.
    pub const ALL: [Self; 8] = [
        Self::FileCalls,
        Self::PageFaults,
        Self::IoLibraries,
        Self::Peers,
        Self::Network,
        Self::Runnable,
        Self::Compute,
        Self::OtherWaits,
    ];

    /// The word used in output. It never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::FileCalls => "file_calls",
            Self::PageFaults => "page_faults",
            Self::IoLibraries => "io_libraries",
            Self::Peers => "peers",
            Self::Network => "network",
            Self::Runnable => "runnable",
            Self::Compute => "compute",
            Self::OtherWaits => "other_waits",
        }
    }

    /// Whether it counts towards the run's share in I/O.
    pub fn is_io(self) -> bool {
        self <= Self::Network
    }
}

/// Nanoseconds for each cause.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shares([f64; Cause::ALL.len()]);

impl Shares {
    pub fn add(&mut self, more: &Self, factor: f64) {
        std::iter::zip(&mut self.0, more.0).for_each(|(sum, more)| *sum += more * factor);
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn io(&self) -> f64 {
        self.0[..=Cause::Network as usize].iter().sum()
    }

    /// The time in which something was being done on this machine.
    pub fn busy(&self) -> f64 {
        self.total() - self[Cause::Network] - self[Cause::OtherWaits]
    }
}

impl Index<Cause> for Shares {
    type Output = f64;

    fn index(&self, cause: Cause) -> &f64 {
        &self.0[cause as usize]
    }
}

impl IndexMut<Cause> for Shares {
    fn index_mut(&mut self, cause: Cause) -> &mut f64 {
        &mut self.0[cause as usize]
    }
}

/// A run's elapsed time by cause. A cause that could not be measured is `None`, and its time is
/// then in [`Cause::Compute`] or [`Cause::OtherWaits`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split([Option<u64>; Cause::ALL.len()]);

impl Split {
    /// The nanoseconds of each cause, in the order of [`Cause::ALL`].
    pub fn new(ns: [Option<u64>; Cause::ALL.len()]) -> Self {
        Self(ns)
    }

    /// One cause's nanoseconds.
    pub fn ns(&self, cause: Cause) -> Option<u64> {
        self.0[cause as usize]
    }

    /// The nanoseconds of all causes, which are the run's duration.
    pub fn total_ns(&self) -> u64 {
        (self.0.iter().flatten()).fold(0, |sum, ns| sum.saturating_add(*ns))
    }

    /// The nanoseconds of the causes that are I/O.
    pub fn io_ns(&self) -> u64 {
        let of_io = Cause::ALL.into_iter().filter(|cause| cause.is_io());
        (of_io.filter_map(|cause| self.ns(cause))).fold(0, u64::saturating_add)
    }
}
