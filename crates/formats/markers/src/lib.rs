//! Writes and reads span markers: timing records inside an ordinary text log.
//!
//! ```text
//! any prefix [STRACE] v=1 pid=40 tid=41 inv=3 hid=0 depth=1 name=step.solve ts=8123 dur=52 rank=0
//! ```
//!
//! [`Line`] formats a record, and leaves the one `write` to the caller. `read`, behind the feature
//! of that name, streams the markers out of any text. Nothing here nests or sums spans.

#![forbid(unsafe_code)]

mod line;
#[cfg(feature = "read")]
mod read;
mod write;

pub use line::Line;
#[cfg(feature = "read")]
pub use read::{Marker, Tally, Text, is_text, looks_like_text, read};
pub use write::{MAX_MARKER_BYTES, NewMarker};

/// The version of the grammar that this crate writes and reads.
pub const VERSION: u32 = 1;

/// The fixed fields of a marker that are numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Numbers {
    /// The process.
    pub pid: u32,
    /// The thread.
    pub tid: u64,
    /// The invocation, or round. 0 means none.
    pub inv: u64,
    /// How many spans are around this one.
    pub depth: u32,
    /// The start, on the monotonic clock unless the marker names another.
    pub start_ns: u64,
    /// The length.
    pub duration_ns: u64,
}
