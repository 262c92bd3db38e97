//! The counts kept for every row of a summary.

use wakeline_model::{Event, Op};

/// Sums over a set of events. They saturate, so no input can make them wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Events of any kind, failed and unfinished ones too.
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
}

impl Totals {
    /// Bytes read plus bytes written.
    pub fn bytes(&self) -> u64 {
        self.bytes_read.saturating_add(self.bytes_written)
    }

    /// The time taken; `None` if there are calls and none of them finished.
    pub fn measured_ns(&self) -> Option<u64> {
        (self.calls == 0 || self.unfinished < self.calls).then_some(self.duration_ns)
    }

    /// Orders rows by time, and then by calls.
    pub(crate) fn cost(&self) -> (u64, u64) {
        (self.duration_ns, self.calls)
    }

    #[inline]
    pub(crate) fn of(event: &Event, op: Op) -> Self {
        let bytes = event.bytes.unwrap_or(0);
        let (reads, writes) = (u64::from(op == Op::Read), u64::from(op == Op::Write));
        Self {
            calls: 1,
            failed: u64::from(event.errno != 0 && event.duration_ns.is_some()),
            unfinished: u64::from(event.duration_ns.is_none()),
            reads,
            writes,
            bytes_read: bytes * reads,
            bytes_written: bytes * writes,
            buffered_calls: event.buffered_calls,
            duration_ns: event.duration_ns.unwrap_or(0),
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.failed = self.failed.saturating_add(other.failed);
        self.unfinished = self.unfinished.saturating_add(other.unfinished);
        self.reads = self.reads.saturating_add(other.reads);
        self.writes = self.writes.saturating_add(other.writes);
        self.bytes_read = self.bytes_read.saturating_add(other.bytes_read);
        self.bytes_written = self.bytes_written.saturating_add(other.bytes_written);
        self.buffered_calls = self.buffered_calls.saturating_add(other.buffered_calls);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
    }
}
