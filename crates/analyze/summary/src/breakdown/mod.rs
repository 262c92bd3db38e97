//! A second pass over the events, for views that can be narrowed to one site or one file.
//!
//! Its result has a bounded size, whatever the number of events, files and ranks. The first
//! pass's [`Summary`](crate::Summary) decides which sites and files are listed, and how much
//! detail each gets.

mod budget;
mod builder;
mod call_tree;
mod counted;
mod heat;
mod lanes;
mod listing;
mod sample;
mod sizes;
mod sums;

pub use builder::BreakdownBuilder;
pub use call_tree::{CallLeaf, CallNode, CallTree};
pub use heat::{HeatCell, HeatMap};
pub use lanes::{Lane, LaneKind};
pub use sample::{SampledTransfer, TransferSample};
pub use sizes::Sizes;

/// What the views of a summary's events need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breakdown {
    /// The whole of the events.
    pub all: Facet,
    /// The listed sites, costliest first, each with its position in the summary's sites.
    pub sites: Vec<(usize, Facet)>,
    /// The listed files, likewise.
    pub files: Vec<(usize, Facet)>,
    /// For each listed file, a sample of its reads and writes.
    pub transfers: Vec<TransferSample>,
    /// What listed sites did to listed files: the pairs that matter most to either.
    pub pairs: Vec<Pair>,
    /// The call paths.
    pub tree: CallTree,
    /// The most bytes in each bucket of sizes but the last, which has no limit.
    pub size_limits: Vec<u64>,
    /// The rows of the heat maps.
    pub lanes: Vec<Lane>,
    /// Where the heat maps' first column starts, from the start of a run.
    pub start_ns: u64,
    /// The width of their columns, before any are merged.
    pub column_ns: u64,
}

/// The events of one site, of one file, or all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facet {
    /// When and where they happened.
    pub heat: HeatMap,
    /// The sizes of their reads and writes.
    pub sizes: Sizes,
}

/// The events of one listed site on one listed file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pair {
    /// A position in [`Breakdown::sites`].
    pub site: u16,
    /// A position in [`Breakdown::files`].
    pub file: u16,
    /// Their sums.
    pub cost: Cost,
}

/// Sums in which a byte and a second count once, as in [`Totals`](crate::Totals).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Calls.
    pub calls: u64,
    /// Time in them.
    pub duration_ns: u64,
    /// Bytes read.
    pub bytes_read: u64,
    /// Bytes written.
    pub bytes_written: u64,
}

impl Cost {
    /// Bytes read plus bytes written.
    pub fn bytes(&self) -> u64 {
        self.bytes_read.saturating_add(self.bytes_written)
    }

    /// Adds `other`, saturating.
    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
        self.bytes_read = self.bytes_read.saturating_add(other.bytes_read);
        self.bytes_written = self.bytes_written.saturating_add(other.bytes_written);
    }

    /// The larger of its shares of the time and of the bytes.
    fn share_of(&self, whole: &crate::Totals) -> f64 {
        let share = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        share(self.duration_ns, whole.duration_ns).max(share(self.bytes(), whole.bytes()))
    }
}

/// In place of the position of a site or file that is not listed.
const UNLISTED: u16 = u16::MAX;

fn listed(position: u16) -> Option<u16> {
    (position != UNLISTED).then_some(position)
}
