//! A spool folder: the file that recorders map, its overflow, and a manifest that says whose it is.

mod manifest;
mod overflow;
mod records;

pub use manifest::Manifest;
pub use overflow::Overflow;
pub use records::{Counts, Records, Segment};
pub use wakeline_spool_format::SegmentInfo;
