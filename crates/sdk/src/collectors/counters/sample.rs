//! What an event counted between two moments, allowing for multiplexing.

/// An event's totals since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Sample {
    pub count: u64,
    /// How long its thread has run.
    pub enabled_ns: u64,
    /// How much of that time it had a counter.
    pub running_ns: u64,
}

/// How a count came about. The numbers are those of the log format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    Exact = 0,
    Scaled = 1,
    Unscheduled = 2,
}

impl Sample {
    /// The differences are scaled, not the totals: the event's share of the time varies.
    pub fn since(self, start: Self) -> (Basis, u64) {
        let count = self.count.saturating_sub(start.count);
        let enabled_ns = self.enabled_ns.saturating_sub(start.enabled_ns);
        let running_ns = self.running_ns.saturating_sub(start.running_ns);
        if running_ns >= enabled_ns {
            return (Basis::Exact, count);
        }
        match (u128::from(count) * u128::from(enabled_ns)).checked_div(running_ns.into()) {
            Some(scaled) => (Basis::Scaled, scaled.try_into().unwrap_or(u64::MAX)),
            None => (Basis::Unscheduled, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn since(start: [u64; 3], end: [u64; 3]) -> (Basis, u64) {
        let [start, end] = [start, end].map(|[count, enabled_ns, running_ns]| Sample {
            count,
            enabled_ns,
            running_ns,
        });
        end.since(start)
    }

    #[test]
    fn only_the_spans_own_share_of_the_time_scales_it() {
        assert_eq!(since([50, 1000, 100], [80, 1200, 300]), (Basis::Exact, 30));
        assert_eq!(since([50, 100, 100], [80, 500, 200]), (Basis::Scaled, 120));
        assert_eq!(
            since([50, 100, 100], [50, 500, 100]),
            (Basis::Unscheduled, 0)
        );
    }

    #[test]
    fn long_spans_do_not_overflow() {
        let hour_ns = 3_600_000_000_000;
        let cycles = 5 * hour_ns;
        assert_eq!(
            since([0; 3], [cycles, 2 * hour_ns, hour_ns]),
            (Basis::Scaled, 2 * cycles)
        );
        assert_eq!(since([0; 3], [u64::MAX, 3, 1]), (Basis::Scaled, u64::MAX));
    }
}
