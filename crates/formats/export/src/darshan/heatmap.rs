//! Each rank's bytes over time, at each layer.

use std::collections::BTreeMap;

use wakeline_darshan::{Direction, Heatmap, record_id};
use wakeline_model::Layer;

use super::common::Interval;
use super::{seconds, signed};

const MOST_BINS: u64 = 200;
const NARROWEST_NS: u64 = 100_000_000;

fn name(layer: Layer) -> &'static [u8] {
    match layer {
        Layer::Posix => b"heatmap:POSIX",
        Layer::Stdio => b"heatmap:STDIO",
        _ => b"heatmap:MPIIO",
    }
}

pub struct Heatmaps {
    width_ns: u64,
    bins: usize,
    /// By direction.
    maps: BTreeMap<(u32, Layer), [Vec<i64>; 2]>,
}

impl Heatmaps {
    /// For a job that lasted `duration_ns`. Whatever is later counts in the last bin.
    pub fn new(duration_ns: u64) -> Self {
        let narrowest_bins = duration_ns.div_ceil(NARROWEST_NS);
        let width_ns = NARROWEST_NS * narrowest_bins.div_ceil(MOST_BINS).next_power_of_two();
        Self {
            width_ns,
            bins: duration_ns.div_ceil(width_ns).max(1) as usize,
            maps: BTreeMap::new(),
        }
    }

    /// Spreads a call's bytes over its bins in proportion to time.
    #[inline]
    pub fn add(&mut self, key: (u32, Layer), direction: Direction, bytes: u64, call: Interval) {
        if bytes == 0 {
            return;
        }
        let empty = || [vec![0; self.bins], vec![0; self.bins]];
        let bins = &mut self.maps.entry(key).or_insert_with(empty)[direction as usize];
        let bin_of = |ns: u64| ((ns / self.width_ns) as usize).min(self.bins - 1);
        let (first, last) = (bin_of(call.start_ns), bin_of(call.end_ns));
        // Rounding the running total, and not each share, keeps the sum exact.
        let mut placed = 0;
        for (bin, sum) in (first..).zip(&mut bins[first..=last]) {
            let due = if bin == last {
                bytes
            } else {
                let elapsed_ns = (bin as u64 + 1) * self.width_ns - call.start_ns;
                let whole = u128::from(call.duration_ns());
                ((u128::from(bytes) * u128::from(elapsed_ns) + whole / 2) / whole) as u64
            };
            *sum = sum.saturating_add(signed(due - placed));
            placed = due;
        }
    }

    pub fn names(&self) -> impl Iterator<Item = (u64, &'static [u8])> {
        let used = |layer: &&Layer| self.maps.keys().any(|(_, it)| it == *layer);
        let names = Layer::ALL.iter().filter(used).map(|layer| name(*layer));
        names.map(|name| (record_id(name), name))
    }

    pub fn into_records(self) -> impl Iterator<Item = Heatmap> {
        (self.maps.into_iter()).map(move |((rank, layer), [written, read])| Heatmap {
            id: record_id(name(layer)),
            rank: rank.into(),
            bin_width: seconds(self.width_ns),
            written,
            read,
        })
    }
}
