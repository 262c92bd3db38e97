//! Turns time that is summed over threads into elapsed time.

const SLICES: usize = 32;

/// One thread's calls within one block.
#[derive(Clone, Copy, Default)]
pub(super) struct BusyInterval {
    pub(super) start_ns: u64,
    pub(super) end_ns: u64,
    pub(super) busy_ns: u64,
}

impl BusyInterval {
    pub(super) fn at(start_ns: u64) -> Self {
        Self {
            start_ns,
            end_ns: start_ns,
            busy_ns: 0,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, end_ns: u64, busy_ns: u64) {
        self.end_ns = self.end_ns.max(end_ns);
        self.busy_ns = self.busy_ns.saturating_add(busy_ns);
    }

    /// As busy, for so many times as long.
    pub(super) fn repeated(self, times: u64) -> Self {
        let length_ns = self
            .end_ns
            .saturating_sub(self.start_ns)
            .saturating_mul(times);
        Self {
            start_ns: self.start_ns,
            end_ns: self.start_ns.saturating_add(length_ns),
            busy_ns: self.busy_ns.saturating_mul(times),
        }
    }
}

/// Divides a run into equal slices.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    start_ns: u64,
    /// A slice is 2 to this power long, which spares a division.
    shift: u32,
}

impl Scale {
    pub(super) fn new(start_ns: u64, end_ns: u64) -> Self {
        let slice_ns = end_ns.saturating_sub(start_ns) / SLICES as u64;
        Self {
            start_ns,
            shift: u64::BITS - slice_ns.leading_zeros(),
        }
    }

    fn slice(self, ns: u64) -> usize {
        (ns.saturating_sub(self.start_ns) >> self.shift).min(SLICES as u64 - 1) as usize
    }

    /// The last slice has no end.
    fn end_of(self, slice: usize) -> u64 {
        match slice + 1 {
            SLICES => u64::MAX,
            next => self.start_ns.saturating_add((next as u64) << self.shift),
        }
    }
}

/// Sums are whole numbers, so that they do not depend on the order of adding.
#[derive(Clone, Copy)]
struct Slice {
    first_ns: u64,
    last_ns: u64,
    busy_ns: u64,
    /// The same time, each part weighted by how busy its thread was.
    weighted_ns: u64,
}

const UNUSED: Slice = Slice {
    first_ns: u64::MAX,
    last_ns: 0,
    busy_ns: 0,
    weighted_ns: 0,
};

impl Slice {
    fn merge(&mut self, other: &Self) {
        self.first_ns = self.first_ns.min(other.first_ns);
        self.last_ns = self.last_ns.max(other.last_ns);
        self.busy_ns = self.busy_ns.saturating_add(other.busy_ns);
        self.weighted_ns = self.weighted_ns.saturating_add(other.weighted_ns);
    }

    /// Threads side by side are busy for the share that one of them is. Threads that take turns
    /// are busy for the sum of their times, which is then the smaller figure.
    fn elapsed_ns(&self) -> f64 {
        let busy_ns = self.busy_ns as f64;
        let density = self.weighted_ns as f64 / busy_ns.max(1.0);
        busy_ns.min(density * self.last_ns.saturating_sub(self.first_ns) as f64)
    }
}

#[derive(Clone)]
pub(super) struct Timeline(Box<[Slice; SLICES]>);

impl Default for Timeline {
    fn default() -> Self {
        Self(Box::new([UNUSED; SLICES]))
    }
}

impl Timeline {
    pub(super) fn add(&mut self, scale: Scale, interval: BusyInterval) {
        let length_ns = interval.end_ns.saturating_sub(interval.start_ns).max(1);
        // Above 1 where a thread has several requests in flight.
        let density = interval.busy_ns as f64 / length_ns as f64;
        let mut first_ns = interval.start_ns;
        for index in scale.slice(interval.start_ns)..=scale.slice(interval.end_ns) {
            let last_ns = interval.end_ns.min(scale.end_of(index));
            let busy_ns = last_ns.saturating_sub(first_ns) as f64 * density;
            self.0[index].merge(&Slice {
                first_ns,
                last_ns,
                busy_ns: busy_ns as u64,
                weighted_ns: (busy_ns * density.min(1.0)) as u64,
            });
            first_ns = last_ns;
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (slice, more) in self.0.iter_mut().zip(other.0.iter()) {
            slice.merge(more);
        }
    }

    pub(super) fn elapsed_ns(&self) -> f64 {
        self.0.iter().map(Slice::elapsed_ns).sum()
    }

    /// Elapsed time over summed time.
    pub(super) fn elapsed_share(&self) -> f64 {
        let busy_ns: f64 = self.0.iter().map(|slice| slice.busy_ns as f64).sum();
        self.elapsed_ns() / busy_ns.max(1.0)
    }
}
