//! What the fold adds up for each event. Its size sets the fold's speed, so whatever is the same
//! for all calls of a function is in the key.

use wakeline_model::{Event, Op};

use crate::sums::{Role, Sums};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) site: u32,
    pub(crate) call: CallKey,
    pub(crate) file: u32,
}

/// A call's row above its [`Self::kind`], in one word.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CallKey(pub(super) u32);

impl CallKey {
    const READS: u32 = Role::ALL.len() as u32;
    const WRITES: u32 = 2 * Self::READS;
    pub(super) const KINDS: usize = 2 * Self::WRITES as usize;

    #[inline(always)]
    pub(super) fn new(row: u32, op: Op, role: Role) -> Self {
        let way =
            u32::from(op == Op::Read) * Self::READS + u32::from(op == Op::Write) * Self::WRITES;
        Self(row * Self::KINDS as u32 + way + role as u32)
    }

    pub(crate) fn row(self) -> usize {
        self.0 as usize / Self::KINDS
    }

    /// Its role, and whether it reads or writes.
    #[inline(always)]
    pub(super) fn kind(self) -> usize {
        self.0 as usize % Self::KINDS
    }

    #[inline(always)]
    pub(crate) fn role(self) -> Role {
        Role::ALL[self.0 as usize % Role::ALL.len()]
    }
}

/// Saturating sums over calls with one [`CallKey`].
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    calls: u64,
    bytes: u64,
    pub(super) duration_ns: u64,
    failed: u64,
    unfinished: u64,
    buffered_calls: u64,
}

impl Tally {
    #[inline(always)]
    pub(super) fn of(event: &Event) -> Self {
        Self {
            calls: 1,
            bytes: event.bytes.unwrap_or(0),
            duration_ns: event.duration_ns.unwrap_or(0),
            failed: u64::from(event.errno != 0 && event.duration_ns.is_some()),
            unfinished: u64::from(event.duration_ns.is_none()),
            buffered_calls: event.buffered_calls,
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, more: &Self) {
        let grow = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        grow(&mut self.calls, more.calls);
        grow(&mut self.bytes, more.bytes);
        grow(&mut self.duration_ns, more.duration_ns);
        if more.failed | more.unfinished | more.buffered_calls != 0 {
            grow(&mut self.failed, more.failed);
            grow(&mut self.unfinished, more.unfinished);
            grow(&mut self.buffered_calls, more.buffered_calls);
        }
    }

    #[inline(always)]
    pub(super) fn sums(&self, call: CallKey) -> Sums {
        let reads = u64::from(call.0 & CallKey::READS != 0);
        let writes = u64::from(call.0 & CallKey::WRITES != 0);
        Sums {
            calls: self.calls,
            failed: self.failed,
            unfinished: self.unfinished,
            reads: self.calls * reads,
            writes: self.calls * writes,
            bytes_read: self.bytes * reads,
            bytes_written: self.bytes * writes,
            buffered_calls: self.buffered_calls,
            duration_ns: self.duration_ns,
        }
    }
}

/// Of calls that all read, all write, or do neither.
impl From<&Sums> for Tally {
    fn from(sums: &Sums) -> Self {
        Self {
            calls: sums.calls,
            bytes: sums.bytes_read.max(sums.bytes_written),
            duration_ns: sums.duration_ns,
            failed: sums.failed,
            unfinished: sums.unfinished,
            buffered_calls: sums.buffered_calls,
        }
    }
}
