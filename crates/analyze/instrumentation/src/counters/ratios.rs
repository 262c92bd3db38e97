//! The figures that are one event's count divided by another's.

/// A quotient of two events' counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterRatio {
    /// Its name in JSON and CSV.
    pub name: &'static str,
    /// The event above the line.
    pub numerator: &'static str,
    /// The event below it.
    pub denominator: &'static str,
}

const fn ratio(
    name: &'static str,
    numerator: &'static str,
    denominator: &'static str,
) -> CounterRatio {
    CounterRatio {
        name,
        numerator,
        denominator,
    }
}

/// Instructions per cycle, and then the miss rates.
pub const COUNTER_RATIOS: &[CounterRatio] = &[
    ratio("ipc", "instructions", "cycles"),
    ratio("cache_miss_rate", "cache-misses", "cache-references"),
    ratio("branch_miss_rate", "branch-misses", "branches"),
    ratio("l1d_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads"),
    ratio("llc_miss_rate", "LLC-load-misses", "LLC-loads"),
    ratio("dtlb_miss_rate", "dTLB-load-misses", "dTLB-loads"),
];
