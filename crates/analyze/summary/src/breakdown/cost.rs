//! The sums of a cell.

use crate::totals::Totals;

/// The part of [`Totals`] that the page shows under every selection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Calls.
    pub calls: u64,
    /// Those that failed.
    pub failed: u64,
    /// Time in calls.
    pub duration_ns: u64,
    /// Time in page faults and I/O libraries.
    pub sampled_ns: u64,
    /// Bytes read.
    pub bytes_read: u64,
    /// Bytes written.
    pub bytes_written: u64,
    /// Bytes that the program gave to MPI-IO or took from it.
    pub mpiio_bytes: u64,
}

impl From<&Totals> for Cost {
    fn from(totals: &Totals) -> Self {
        Self {
            calls: totals.calls,
            failed: totals.failed,
            duration_ns: totals.duration_ns,
            sampled_ns: totals.sampled.map_or(0, |it| it.ns()),
            bytes_read: totals.bytes_read,
            bytes_written: totals.bytes_written,
            mpiio_bytes: totals.mpiio.bytes(),
        }
    }
}

impl Cost {
    /// Bytes read plus bytes written.
    pub fn bytes(&self) -> u64 {
        self.bytes_read.saturating_add(self.bytes_written)
    }

    /// The time in calls, page faults and libraries.
    pub fn whole_ns(&self) -> u64 {
        self.duration_ns.saturating_add(self.sampled_ns)
    }

    /// Adds `other`, saturating.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.failed = self.failed.saturating_add(other.failed);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
        self.sampled_ns = self.sampled_ns.saturating_add(other.sampled_ns);
        self.bytes_read = self.bytes_read.saturating_add(other.bytes_read);
        self.bytes_written = self.bytes_written.saturating_add(other.bytes_written);
        self.mpiio_bytes = self.mpiio_bytes.saturating_add(other.mpiio_bytes);
    }

    /// The larger of its shares of the time and of the bytes.
    pub(super) fn share_of(&self, whole: &Self) -> f64 {
        let share = |of: fn(&Self) -> u64| of(self) as f64 / of(whole).max(1) as f64;
        share(Self::whole_ns).max(share(Self::bytes))
    }
}
