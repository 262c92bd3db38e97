//! A second pass over the events, for views that can be narrowed to a site, file, object, rank,
//! span or stretch of time.
//!
//! Its result has a bounded size, whatever the number of events, files and ranks. The first
//! pass's [`Summary`](crate::Summary) decides what is listed, and how much detail each gets. Detail
//! is left out rather than estimated, so every sum in a table is exact.

mod budget;
mod builder;
mod call_tree;
mod cost;
mod counted;
mod entry;
mod heat;
mod kind;
mod lanes;
mod listing;
mod path_costs;
mod positions;
mod sample;
mod sizes;
mod sums;
mod table;

pub use builder::{Breakdown, BreakdownBuilder};
pub use call_tree::{CallLeaf, CallNode, CallTree};
pub use cost::Cost;
pub use heat::{Axes, HeatCell, HeatMap};
pub use kind::Kind;
pub use lanes::{Lane, LaneKind};
pub use listing::Listed;
pub use sample::{SampledTransfer, TransferSample};
pub use table::CrossTable;
