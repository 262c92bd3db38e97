//! The counts kept for every row of a summary.

use crate::sums::{Role, Sums, add_sums};

/// Sums over a set of events. They saturate, so no input can make them wrap.
///
/// A byte and a second count once: transfers are those that reached the kernel, and time is that
/// of the outermost call. For a file with no such transfer in its input, MPI-IO's are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Events of any kind and layer, failed and unfinished ones too.
    pub calls: u64,
    /// Calls that returned an error.
    pub failed: u64,
    /// Calls that never returned, or have not yet.
    pub unfinished: u64,
    /// Calls that tried to read.
    pub reads: u64,
    /// Calls that tried to write.
    pub writes: u64,
    /// Bytes that reads moved.
    pub bytes_read: u64,
    /// Bytes that writes moved.
    pub bytes_written: u64,
    /// Calls that a stdio buffer served. They are not part of `calls`.
    pub buffered_calls: u64,
    /// Time in finished calls, summed over threads.
    pub duration_ns: u64,
    /// Time in the calls that MPI-IO calls caused.
    pub caused_ns: u64,
    /// The MPI-IO layer's own figures.
    pub mpiio: MpiIoTotals,
    /// What lies outside calls; `None` without samples, or where a row cannot have any.
    pub sampled: Option<Sampled>,
}

/// The I/O that makes no call. Its times are summed over threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampled {
    /// In faults on mapped files.
    pub page_fault_ns: u64,
    /// What those brought in.
    pub bytes_faulted: u64,
    /// In code that only moves or converts data for a file.
    pub library_ns: u64,
}

impl Sampled {
    /// Both times.
    pub fn ns(&self) -> u64 {
        self.page_fault_ns.saturating_add(self.library_ns)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        add_sums!(self, other: page_fault_ns bytes_faulted library_ns);
    }
}

/// Sums over MPI-IO calls, as the program made them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MpiIoTotals {
    /// Calls of any kind.
    pub calls: u64,
    /// Calls that never returned, or have not yet.
    pub unfinished: u64,
    /// Calls that tried to read.
    pub reads: u64,
    /// Calls that tried to write.
    pub writes: u64,
    /// Bytes that reads moved.
    pub bytes_read: u64,
    /// Bytes that writes moved.
    pub bytes_written: u64,
    /// Time in finished calls.
    pub duration_ns: u64,
}

impl MpiIoTotals {
    /// Bytes read plus bytes written.
    pub fn bytes(&self) -> u64 {
        self.bytes_read.saturating_add(self.bytes_written)
    }

    /// The time taken; `None` if there are calls and none of them finished.
    pub fn measured_ns(&self) -> Option<u64> {
        (self.calls == 0 || self.unfinished < self.calls).then_some(self.duration_ns)
    }

    fn add(&mut self, other: &Self) {
        add_sums!(self, other: calls unfinished reads writes bytes_read bytes_written duration_ns);
    }
}

impl Totals {
    /// Bytes read plus bytes written.
    pub fn bytes(&self) -> u64 {
        self.bytes_read.saturating_add(self.bytes_written)
    }

    /// The time taken; `None` if there are calls and none whose time counts has finished.
    pub fn measured_ns(&self) -> Option<u64> {
        // The calls beneath a hung MPI-IO call can finish, but do not say how long it took.
        let only_beneath = self.mpiio.measured_ns().is_none() && self.duration_ns == 0;
        let any_finished = self.calls == 0 || self.unfinished < self.calls;
        (any_finished && !only_beneath).then_some(self.duration_ns)
    }

    /// The time in finished calls, page faults and libraries.
    pub fn whole_ns(&self) -> u64 {
        self.duration_ns
            .saturating_add(self.sampled.map_or(0, |it| it.ns()))
    }

    /// The same; `None` as for [`Self::measured_ns`].
    pub fn measured_whole_ns(&self) -> Option<u64> {
        self.measured_ns().map(|_| self.whole_ns())
    }

    /// Orders rows by time, and then by calls.
    pub(crate) fn cost(&self) -> (u64, u64) {
        (self.whole_ns(), self.calls)
    }

    /// What events of one role add to a row that mixes layers.
    pub(crate) fn counted_once(role: Role, sums: &Sums) -> Self {
        let own = Self::within_layer(role, sums);
        match role {
            Role::Direct => own,
            Role::Nested => Self {
                duration_ns: 0,
                ..own
            },
            Role::MpiIo => Self {
                reads: 0,
                writes: 0,
                bytes_read: 0,
                bytes_written: 0,
                ..own
            },
            Role::Fallback => Self {
                reads: sums.reads,
                writes: sums.writes,
                bytes_read: sums.bytes_read,
                bytes_written: sums.bytes_written,
                ..Self::default()
            },
        }
    }

    /// What they add to a row of their own layer, where nothing overlaps.
    pub(crate) fn within_layer(role: Role, sums: &Sums) -> Self {
        let mut totals = Self {
            calls: sums.calls,
            failed: sums.failed,
            unfinished: sums.unfinished,
            reads: sums.reads,
            writes: sums.writes,
            bytes_read: sums.bytes_read,
            bytes_written: sums.bytes_written,
            buffered_calls: sums.buffered_calls,
            duration_ns: sums.duration_ns,
            ..Self::default()
        };
        match role {
            Role::Direct => {}
            Role::Nested => totals.caused_ns = sums.duration_ns,
            Role::MpiIo => {
                totals.mpiio = MpiIoTotals {
                    calls: sums.calls,
                    unfinished: sums.unfinished,
                    reads: sums.reads,
                    writes: sums.writes,
                    bytes_read: sums.bytes_read,
                    bytes_written: sums.bytes_written,
                    duration_ns: sums.duration_ns,
                }
            }
            Role::Fallback => return Self::default(),
        }
        totals
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        add_sums!(self, other);
        add_sums!(self, other: caused_ns);
        self.mpiio.add(&other.mpiio);
        if let Some(more) = &other.sampled {
            self.sampled.get_or_insert_default().add(more);
        }
    }
}
