//! The logs of the Darshan I/O profiler, versions 3.00 to 3.41.

#![forbid(unsafe_code)]

pub mod counters;
mod job;
mod module;
mod record;

pub use job::{Job, Mount, Timestamp};
pub use module::Module;
pub use record::{ALL_RANKS, CounterRecord, Direction, DxtHead, Extra, Heatmap, Segment};
