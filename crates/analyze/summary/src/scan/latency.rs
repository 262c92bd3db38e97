//! How long calls take on each mount.

use hdrhistogram::Histogram;

/// 128 buckets for each power of two, whose middles are within 1/256 of their values.
const SIGNIFICANT_DIGITS: u8 = 2;
/// Only quick calls can be numerous, and counting them by the nanosecond is cheaper.
const QUICK_NS: usize = 4096;

#[derive(Clone)]
struct OfMount {
    quick: [u64; QUICK_NS],
    histogram: Histogram<u64>,
}

fn record(histogram: &mut Histogram<u64>, ns: u64, calls: u64) {
    if histogram.record_n(ns, calls).is_err() {
        histogram.saturating_record_n(ns, calls);
    }
}

/// By the row of the mount.
#[derive(Default)]
pub(crate) struct Latencies(Vec<Option<Box<OfMount>>>);

impl Latencies {
    fn of(&mut self, mount: usize) -> &mut OfMount {
        self.0.resize(self.0.len().max(mount + 1), None);
        self.0[mount].get_or_insert_with(|| {
            let histogram = Histogram::new(SIGNIFICANT_DIGITS).expect("at most 5 digits");
            Box::new(OfMount {
                quick: [0; QUICK_NS],
                histogram,
            })
        })
    }

    #[inline]
    pub(super) fn add(&mut self, mount: u32, ns: u64) {
        match self.0.get_mut(mount as usize) {
            Some(Some(known)) if ns < QUICK_NS as u64 => known.quick[ns as usize] += 1,
            _ => record(&mut self.of(mount as usize).histogram, ns, 1),
        }
    }

    /// What is merged goes wholly into the histograms.
    pub(crate) fn merge(&mut self, other: Self) {
        for (mount, more) in other.0.into_iter().enumerate() {
            let Some(more) = more else { continue };
            let histogram = &mut self.of(mount).histogram;
            histogram
                .add(&more.histogram)
                .expect("a histogram grows as it needs to");
            for (ns, &calls) in (0..).zip(&more.quick).filter(|(_, calls)| **calls > 0) {
                record(histogram, ns, calls);
            }
        }
    }

    /// The duration that this share of the mount's merged calls stay within; `None` without one.
    pub(crate) fn quantile(&self, mount: usize, share: f64) -> Option<u64> {
        let histogram = &self.0.get(mount)?.as_ref()?.histogram;
        Some(histogram.median_equivalent(histogram.value_at_quantile(share)))
    }
}
