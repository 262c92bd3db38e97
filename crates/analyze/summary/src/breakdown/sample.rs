//! A uniform sample of one file's reads and writes.

use std::collections::BinaryHeap;

use wakeline_hash::mix;

/// The reads and writes of a file that have an offset and moved something.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransferSample {
    /// How many there are.
    pub count: u64,
    /// All or some of them, by start.
    pub sample: Vec<SampledTransfer>,
}

/// One read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SampledTransfer {
    /// When it began.
    pub start_ns: u64,
    /// Where in the file.
    pub offset: u64,
    /// How much it moved.
    pub bytes: u64,
    /// Whether it wrote.
    pub is_write: bool,
    /// A position in [`Breakdown::lanes`](super::Breakdown::lanes).
    pub lane: u32,
    /// The positions of its site, object and span, where those are listed.
    pub members: [Option<u16>; 3],
}

/// Keeps the transfers with the lowest hashes, so the order of arrival does not matter.
#[derive(Clone)]
pub(super) struct Sampler {
    count: u64,
    capacity: usize,
    kept: BinaryHeap<(u64, SampledTransfer)>,
}

impl Sampler {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            count: 0,
            capacity,
            kept: BinaryHeap::new(),
        }
    }

    pub(super) fn add(&mut self, transfer: SampledTransfer) {
        self.count += 1;
        let hash = mix(
            mix(transfer.start_ns, u64::from(transfer.lane) << 44),
            transfer.offset,
        );
        self.offer((hash, transfer));
    }

    fn offer(&mut self, entry: (u64, SampledTransfer)) {
        if self.kept.len() < self.capacity {
            self.kept.push(entry);
        } else if let Some(mut highest) = self.kept.peek_mut()
            && entry < *highest
        {
            *highest = entry;
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        other.kept.into_iter().for_each(|entry| self.offer(entry));
    }

    pub(super) fn finish(self) -> TransferSample {
        let mut sample: Vec<_> = self.kept.into_iter().map(|(_, kept)| kept).collect();
        sample.sort_unstable();
        TransferSample {
            count: self.count,
            sample,
        }
    }
}
