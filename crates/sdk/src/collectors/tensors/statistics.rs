//! Summarises a tensor's numbers as they pass.

use serde::Serialize;
use wakeline_model::ElementType;

/// Scaled by this, no sum of finite numbers overflows.
const TINY: f64 = 1.0 / (1u128 << 64) as f64;

pub(super) struct Statistics {
    element: ElementType,
    finite: u64,
    nans: u64,
    infinities: u64,
    first_nan: Option<u64>,
    min: f64,
    max: f64,
    sum: f64,
    tiny_sum: f64,
    checksum: crc32fast::Hasher,
}

impl Statistics {
    pub fn new(element: ElementType) -> Self {
        Self {
            element,
            finite: 0,
            nans: 0,
            infinities: 0,
            first_nan: None,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            sum: 0.0,
            tiny_sum: 0.0,
            checksum: crc32fast::Hasher::new(),
        }
    }

    /// Takes the next whole elements.
    pub fn add(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
        // Summing each piece by itself keeps the rounding error of a long sum small.
        let (mut sum, mut tiny_sum) = (0.0, 0.0);
        for part in bytes.chunks_exact(self.element.part_bytes()) {
            let value = self.element.number(part).to_f64();
            if value.is_finite() {
                self.finite += 1;
                (self.min, self.max) = (self.min.min(value), self.max.max(value));
                (sum, tiny_sum) = (sum + value, tiny_sum + value * TINY);
            } else if value.is_nan() {
                let before = (self.finite + self.infinities) / self.element.parts() as u64;
                self.first_nan.get_or_insert(before);
                self.nans += 1;
            } else {
                self.infinities += 1;
            }
        }
        self.sum += sum;
        self.tiny_sum += tiny_sum;
    }

    /// The fields of the record.
    pub fn finish(self) -> impl Serialize {
        let count = self.finite as f64;
        let mean = match self.sum.is_finite() {
            true => self.sum / count,
            false => self.tiny_sum / count / TINY,
        };
        // Rounding can carry the mean of equal numbers past them.
        let range = [self.min, self.max, mean.max(self.min).min(self.max)];
        let range = (self.finite > 0).then(|| range.map(f64::to_bits));
        (
            range,
            self.nans,
            self.infinities,
            self.first_nan,
            self.checksum.finalize(),
        )
    }
}
