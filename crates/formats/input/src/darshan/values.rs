//! The counters of a record, in the model's units.

use wakeline_darshan::CounterRecord;
use wakeline_model::{CallSums, RankBalance, RankShare, Transfers};

use super::tables::nanoseconds;

/// Reads counters by position. What is negative was not measured.
pub(super) struct Values<'a>(pub &'a CounterRecord);

impl Values<'_> {
    pub fn count(&self, at: usize) -> Option<u64> {
        self.0.integers[at].try_into().ok()
    }

    pub fn sum(&self, positions: &[usize]) -> u64 {
        let counts = positions.iter().filter_map(|&at| self.count(at));
        counts.fold(0, u64::saturating_add)
    }

    pub fn time(&self, at: usize) -> u64 {
        nanoseconds(self.0.floats[at])
    }

    /// From the earliest to the latest of some timestamps. 0 means never.
    pub fn period(&self, positions: impl IntoIterator<Item = usize>) -> Option<(u64, u64)> {
        let times = positions.into_iter().map(|at| self.time(at));
        let points = times.filter(|&ns| ns > 0).map(|ns| (ns, ns));
        points.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    pub fn transfers(&self, calls: &[usize], [bytes, time, start, end]: [usize; 4]) -> Transfers {
        Transfers {
            all: CallSums {
                calls: self.sum(calls),
                bytes: self.sum(&[bytes]),
                duration_ns: self.time(time),
            },
            period_ns: self.period([start, end]),
            ..Transfers::default()
        }
    }

    pub fn add_extent(&self, transfers: &mut Transfers, last_byte: usize) {
        let has_bytes = transfers.all.bytes > 0;
        transfers.extent = self
            .count(last_byte)
            .map(|last| last + u64::from(has_bytes));
    }

    pub fn add_sizes(&self, transfers: &mut Transfers, first_class: usize) {
        transfers.sizes = Some(std::array::from_fn(|class| {
            self.sum(&[first_class + class])
        }));
    }

    /// In every module the rest follow the fastest rank, and its time, in the same order.
    pub fn balance(&self, fastest: usize, fastest_time: usize) -> Option<RankBalance> {
        let share = |nth: usize| {
            Some(RankShare {
                rank: self.count(fastest + 2 * nth)?.try_into().ok()?,
                bytes: self.count(fastest + 2 * nth + 1)?,
                duration_ns: self.time(fastest_time + nth),
            })
        };
        Some(RankBalance {
            fastest: share(0)?,
            slowest: share(1)?,
            bytes_variance: Some(self.0.floats[fastest_time + 3]).filter(|it| *it >= 0.0),
        })
    }
}

/// What most modules measure under the same names, at different positions.
macro_rules! add_common {
    ($file:ident, $values:ident, $module:ident, $reads:expr, $writes:expr) => {{
        use $module::*;
        let reading = [
            BYTES_READ,
            F_READ_TIME,
            F_READ_START_TIMESTAMP,
            F_READ_END_TIMESTAMP,
        ];
        let writing = [
            BYTES_WRITTEN,
            F_WRITE_TIME,
            F_WRITE_START_TIMESTAMP,
            F_WRITE_END_TIMESTAMP,
        ];
        $file.reads = $values.transfers(&$reads, reading);
        $file.writes = $values.transfers(&$writes, writing);
        $file.metadata_ns = $values.time(F_META_TIME);
        // The eight timestamps are together, and this one is the first.
        $file.period_ns = $values.period(F_OPEN_START_TIMESTAMP..F_OPEN_START_TIMESTAMP + 8);
        if $file.process.is_none() {
            $file.balance = $values.balance(FASTEST_RANK, F_FASTEST_RANK_TIME);
        }
    }};
}
pub(super) use add_common;
