//! For how much of a run some call was in progress, where no time slices say more.

/// Calls that share a bin are taken to overlap only as far as they must.
const BINS: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
struct Bin {
    /// Of the calls that begin or end in it.
    ns: u64,
    /// The change in the number of calls that cover a bin whole.
    covering: i64,
}

/// Empty until it has a call.
#[derive(Default)]
pub(crate) struct Busy(Vec<Bin>);

fn width_ns(run_ns: u64) -> u64 {
    run_ns / BINS as u64 + 1
}

impl Busy {
    #[inline]
    pub(super) fn add(&mut self, run_ns: u64, start_ns: u64, ns: u64) {
        if self.0.is_empty() {
            self.0.resize(BINS + 1, Bin::default());
        }
        let width = width_ns(run_ns);
        let [start, end] = [start_ns, start_ns.saturating_add(ns)].map(|ns| ns.min(run_ns));
        let [first, last] = [start, end].map(|ns| (ns / width) as usize);
        let mut grow = |bin: usize, ns| self.0[bin].ns = self.0[bin].ns.saturating_add(ns);
        if first == last {
            return grow(first, end - start);
        }
        grow(first, width - start % width);
        grow(last, end % width);
        self.0[first + 1].covering += 1;
        self.0[last].covering -= 1;
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.0
            .resize(self.0.len().max(other.0.len()), Bin::default());
        for (bin, more) in self.0.iter_mut().zip(other.0) {
            bin.ns = bin.ns.saturating_add(more.ns);
            bin.covering += more.covering;
        }
    }

    pub(crate) fn ns(&self, run_ns: u64) -> u64 {
        let (width, mut covering) = (width_ns(run_ns), 0);
        let busy = self.0.iter().map(|bin| {
            covering += bin.covering;
            if covering > 0 {
                width
            } else {
                bin.ns.min(width)
            }
        });
        busy.fold(0, u64::saturating_add).min(run_ns)
    }
}
