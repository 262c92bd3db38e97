//! How the bytes of a parallel job's calls reached one file: through which ranks, to which targets.

use wakeline_model::{PathId, Striping};

use crate::load::Load;

/// The reads or the writes of a file, either the collective ones or the others.
#[derive(Clone, Copy, Debug)]
pub(super) struct Traffic {
    pub(super) path: PathId,
    /// The file's share of the time of the group that holds this.
    pub(super) share: f64,
    /// The ranks that made the calls, and their hosts as far as those are known.
    pub(super) ranks: f64,
    pub(super) hosts: f64,
    pub(super) asked: Load,
    /// The time of the rank that spent longest in them.
    pub(super) elapsed_ns: f64,
    /// `None` if the input lacks the system calls that moved most of the bytes.
    pub(super) kernel: Option<Kernel>,
    /// One past the highest byte moved.
    pub(super) extent: f64,
    pub(super) stripes: Option<Stripes>,
    /// The unit in which the storage locks and writes; 0 if that is not known.
    pub(super) block_bytes: f64,
    /// The number of aggregators that the program asked for.
    pub(super) cb_nodes: Option<u64>,
    /// Without one, each call is for one stretch of the file.
    pub(super) has_view: bool,
}

/// The system calls that carried some calls out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    /// Those in the calls' own direction.
    pub(super) load: Load,
    /// The reads that filled the holes of writes.
    pub(super) fills: Load,
    /// Among how many ranks the bytes would be shared evenly: 1 if one rank moves nearly all.
    pub(super) movers: f64,
    /// The time of the rank that spent longest in them.
    pub(super) busiest_ns: f64,
}

/// How Lustre spreads the part of a file that was used.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stripes {
    /// How many targets work on it at once, on average.
    pub(super) count: f64,
    pub(super) bytes: f64,
    /// The file system has at least so many targets.
    pub(super) known_targets: f64,
}

impl Stripes {
    /// `None` if the layout does not reach `extent`, or does so on an unknown number of targets.
    pub(super) fn of(layout: &Striping, extent: u64, known_targets: u64) -> Option<Self> {
        let (mut serial_bytes, mut largest) = (0.0, (0, 0));
        for part in &layout.components {
            let bytes = part
                .extent
                .end
                .min(extent)
                .saturating_sub(part.extent.start);
            let stripes = part.count().or((bytes == 0).then_some(0))?;
            let count = stripes.min(bytes.div_ceil(part.stripe_bytes.max(1)));
            serial_bytes += bytes as f64 / count.max(1) as f64;
            largest = largest.max((bytes, part.stripe_bytes));
        }
        let ends = layout.components.iter().map(|it| it.extent.end);
        (extent > 0 && serial_bytes > 0.0 && ends.max() >= Some(extent)).then(|| Self {
            count: (extent as f64 / serial_bytes).round(),
            bytes: largest.1 as f64,
            known_targets: known_targets as f64,
        })
    }
}

impl Traffic {
    /// The share of the calls' time that goes into moving their bytes, where that is enough to be
    /// their cost. The rest may be waiting for a rank.
    pub(super) fn moving_share(&self) -> Option<f64> {
        /// No storage that works is slower: 20 MB a second.
        const SLOWEST_NS_A_BYTE: f64 = 50.0;
        /// Bringing bytes to an aggregator is taken to cost no more than storing them.
        const WITH_EXCHANGE: f64 = 2.0;
        let storing_ns =
            (self.kernel).map_or(self.asked.bytes * SLOWEST_NS_A_BYTE, |it| it.busiest_ns);
        let share = storing_ns * WITH_EXCHANGE / self.elapsed_ns.max(1.0);
        (share >= 0.5).then_some(share.min(1.0))
    }
}

/// A storage target whose files were all slow.
#[derive(Clone, Copy, Debug)]
pub(super) struct SlowTarget {
    pub(super) index: u64,
    pub(super) files: u64,
    /// Its usual file's time for a byte, over that of the other files.
    pub(super) slowdown: f64,
}
