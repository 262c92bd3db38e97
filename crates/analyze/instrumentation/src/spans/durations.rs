//! The durations of each name: all of them while they fit, and then a histogram.

use hdrhistogram::Histogram;

use super::SpanTimes;
use super::keys::Key;

/// Up to this many durations in all are kept as they are: 32 MB.
const EXACT_IN_ALL: usize = 4_000_000;
/// So many of one name take no more room than its histogram, so they are always kept.
const EXACT_PER_NAME: usize = 4096;
/// 128 buckets for each power of two, whose middles are within 1/256 of their values.
const SIGNIFICANT_DIGITS: u8 = 2;

#[derive(Default)]
pub(super) struct Durations {
    by_key: Vec<OfName>,
    kept_exactly: usize,
}

#[derive(Default)]
struct OfName {
    count: u64,
    unfinished: u64,
    total_ns: u128,
    self_ns: u64,
    min_ns: u64,
    max_ns: u64,
    /// Empty once there is a histogram.
    exact: Vec<u64>,
    histogram: Option<Box<Histogram<u64>>>,
}

impl Durations {
    #[inline]
    pub fn add(&mut self, key: Key, duration_ns: Option<u64>, self_ns: u64) {
        if self.by_key.len() <= key.index() {
            self.by_key.resize_with(key.index() + 1, OfName::default);
        }
        let name = &mut self.by_key[key.index()];
        let Some(ns) = duration_ns else {
            name.unfinished += 1;
            return;
        };
        name.min_ns = if name.count == 0 {
            ns
        } else {
            name.min_ns.min(ns)
        };
        name.max_ns = name.max_ns.max(ns);
        name.count += 1;
        name.total_ns += u128::from(ns);
        name.self_ns = name.self_ns.saturating_add(self_ns);
        if let Some(histogram) = &mut name.histogram {
            return record(histogram, ns);
        }
        name.exact.push(ns);
        self.kept_exactly += 1;
        if self.kept_exactly > EXACT_IN_ALL && name.exact.len() > EXACT_PER_NAME {
            self.kept_exactly -= name.exact.len();
            name.switch_to_histogram();
        }
    }

    /// Leaves the name without its durations.
    pub fn take_times(&mut self, key: Key) -> SpanTimes {
        let name = self.by_key.get_mut(key.index());
        name.map(std::mem::take).unwrap_or_default().into_times()
    }
}

fn record(histogram: &mut Histogram<u64>, ns: u64) {
    if histogram.record(ns).is_err() {
        histogram.saturating_record(ns);
    }
}

impl OfName {
    #[cold]
    fn switch_to_histogram(&mut self) {
        let mut histogram = Histogram::new(SIGNIFICANT_DIGITS).expect("at most 5 digits");
        for ns in std::mem::take(&mut self.exact) {
            record(&mut histogram, ns);
        }
        self.histogram = Some(Box::new(histogram));
    }

    /// The duration with `position` others before it in ascending order.
    fn nth(&mut self, position: u64) -> u64 {
        let Some(histogram) = &self.histogram else {
            return *self.exact.select_nth_unstable(position as usize).1;
        };
        let mut seen = 0;
        let bucket = histogram.iter_recorded().find(|bucket| {
            seen += bucket.count_at_value();
            seen > position
        });
        let middle = bucket.map(|it| histogram.median_equivalent(it.value_iterated_to()));
        middle.map_or(self.max_ns, |ns| ns.clamp(self.min_ns, self.max_ns))
    }

    fn into_times(mut self) -> SpanTimes {
        let count = self.count;
        let counts = SpanTimes {
            count,
            unfinished: self.unfinished,
            exact: self.histogram.is_none(),
            ..SpanTimes::default()
        };
        if count == 0 {
            return counts;
        }
        SpanTimes {
            total_ns: Some(self.total_ns.try_into().unwrap_or(u64::MAX)),
            self_ns: Some(self.self_ns),
            mean_ns: mean(self.total_ns, count),
            median_ns: Some(self.nth((count - 1) / 2).midpoint(self.nth(count / 2))),
            p99_ns: Some(self.nth(count - count / 100 - 1)),
            min_ns: Some(self.min_ns),
            max_ns: Some(self.max_ns),
            ..counts
        }
    }
}

pub(super) fn mean(total_ns: u128, count: u64) -> Option<u64> {
    let count = u128::from(count);
    Some((total_ns + count / 2).checked_div(count)? as u64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn times(values: &[u64], kept_before: usize) -> SpanTimes {
        let mut durations = Durations {
            kept_exactly: kept_before,
            ..Durations::default()
        };
        (values.iter()).for_each(|ns| durations.add(Key(0), Some(*ns), 0));
        durations.take_times(Key(0))
    }

    #[test]
    fn quantiles_follow_their_definitions() {
        for (count, median, p99) in [(1, 10, 10), (2, 15, 20), (100, 505, 990), (101, 510, 1000)] {
            let values: Vec<_> = (1..=count).rev().map(|n| 10 * n).collect();
            let times = times(&values, EXACT_IN_ALL);
            assert_eq!((times.median_ns, times.p99_ns), (Some(median), Some(p99)));
            assert!(times.exact);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20))]
        #[test]
        fn a_histogram_is_within_its_stated_error(seed: u64, least_shift in 0..64u64) {
            let value = |n: u64| {
                let bits = (seed ^ n).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                bits >> (least_shift + n % (64 - least_shift))
            };
            let values: Vec<_> = (0..5000).map(value).chain([0, u64::MAX]).collect();
            let (exact, near) = (times(&values, 0), times(&values, EXACT_IN_ALL));
            prop_assert!(exact.exact && !near.exact);
            for (exact, near) in [(exact.median_ns, near.median_ns), (exact.p99_ns, near.p99_ns)] {
                prop_assert!(exact.unwrap().abs_diff(near.unwrap()) <= exact.unwrap() / 250);
            }
        }
    }
}
