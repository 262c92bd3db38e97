//! A spool folder: the file that recorders map, and a manifest that says whose it is.

mod manifest;
mod records;

pub use manifest::Manifest;
pub use records::{Records, Segment, SegmentInfo};
