//! An amount of calls, bytes and time.

use std::iter::Sum;
use std::ops::Add;

use wakeline_summary::Amount;

/// A page, and the block of most local file systems. A request below it is small.
pub(super) const BLOCK_BYTES: u64 = 4096;

/// Some calls, or a share of them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    pub(super) calls: f64,
    pub(super) bytes: f64,
    /// Summed over threads.
    pub(super) ns: f64,
    /// The part of the run's own time that they took.
    pub(super) waited_ns: f64,
}

impl Load {
    /// Fewer calls than this are no pattern, however long they took.
    pub(super) const MANY_CALLS: f64 = 16.0;

    pub(super) fn are_many(self) -> bool {
        self.calls >= Self::MANY_CALLS
    }

    /// Whether their time can be believed: a few small calls that took long have only stalled.
    pub(super) fn are_substantial(self) -> bool {
        self.are_many() || self.bytes >= (1 << 20) as f64
    }

    pub(super) fn times(self, share: f64) -> Self {
        Self {
            calls: self.calls * share,
            bytes: self.bytes * share,
            ns: self.ns * share,
            waited_ns: self.waited_ns * share,
        }
    }

    /// The same calls, without a share of their time.
    pub(super) fn sped_up(self, share: f64) -> Self {
        Self {
            ns: self.ns * (1.0 - share),
            waited_ns: self.waited_ns * (1.0 - share),
            ..self
        }
    }

    pub(super) fn without(self, part: Self) -> Self {
        self + part.times(-1.0)
    }

    /// 1 for a lone thread, 1/4 for four side by side, and 0 for one that nothing waits for.
    pub(super) fn waited_share(self) -> f64 {
        self.waited_ns / self.ns.max(1.0)
    }

    pub(super) fn mean_bytes(self) -> f64 {
        self.bytes / self.calls.max(1.0)
    }

    /// The figures that most findings give.
    pub(super) fn figures(self) -> Figures {
        Figures {
            calls: Amount::Count(self.calls.round() as u64),
            mean_ns: Amount::Nanoseconds((self.ns / self.calls.max(1.0)) as u64),
            bytes: Amount::Bytes(self.bytes.round() as u64),
            mean_bytes: Amount::Bytes(self.mean_bytes().round() as u64),
        }
    }
}

pub(super) struct Figures {
    pub(super) calls: Amount,
    pub(super) mean_ns: Amount,
    pub(super) bytes: Amount,
    pub(super) mean_bytes: Amount,
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            bytes: self.bytes + other.bytes,
            ns: self.ns + other.ns,
            waited_ns: self.waited_ns + other.waited_ns,
        }
    }
}

impl Sum for Load {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), Add::add)
    }
}
