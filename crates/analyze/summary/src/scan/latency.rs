//! How long calls take on each mount.

use hdrhistogram::Histogram;

/// 128 buckets for each power of two, whose middles are within 1/256 of their values.
const SIGNIFICANT_DIGITS: u8 = 2;

/// By the row of the mount.
#[derive(Default)]
pub(crate) struct Latencies(Vec<Option<Histogram<u64>>>);

impl Latencies {
    #[inline]
    fn of(&mut self, mount: usize) -> &mut Histogram<u64> {
        if self.0.len() <= mount {
            self.0.resize(mount + 1, None);
        }
        self.0[mount]
            .get_or_insert_with(|| Histogram::new(SIGNIFICANT_DIGITS).expect("at most 5 digits"))
    }

    #[inline]
    pub(super) fn add(&mut self, mount: u32, ns: u64) {
        let histogram = self.of(mount as usize);
        if histogram.record(ns).is_err() {
            histogram.saturating_record(ns);
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for (mount, more) in other.0.into_iter().enumerate() {
            if let Some(more) = more {
                self.of(mount)
                    .add(more)
                    .expect("a histogram grows as it needs to");
            }
        }
    }

    /// The duration that this share of the mount's calls stay within; `None` without a call.
    pub(crate) fn quantile(&self, mount: usize, share: f64) -> Option<u64> {
        let histogram = self.0.get(mount)?.as_ref()?;
        Some(histogram.median_equivalent(histogram.value_at_quantile(share)))
    }
}
