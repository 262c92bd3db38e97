//! What the numbers of tasks and tensors are unique within: one copy of this library, from its
//! process's fork or `exec` to the next, in one session.
//!
//! A spool counts its series up from a start of its own, so that they differ between nodes too.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{mode, transport};

/// The generation above its series.
static OWN: AtomicU64 = AtomicU64::new(0);

fn start() -> u32 {
    wakeline_hash::mix(0, transport::space().into()) as u32
}

/// This library's, while it records.
pub(super) fn own() -> u32 {
    let mut known = OWN.load(Relaxed);
    let generation = u64::from(transport::generation());
    if known >> 32 != generation {
        let series = start().wrapping_add((mode::recorder().count_series)(1));
        let new = generation << 32 | u64::from(series);
        let exchanged = OWN.compare_exchange(known, new, Relaxed, Relaxed);
        known = exchanged.err().unwrap_or(new);
    }
    known as u32
}

/// Whether a series may be of the log that this process records to.
pub(super) fn is_of_this_log(series: u32) -> bool {
    let is_of_this_spool =
        || (1..=(mode::recorder().count_series)(0)).contains(&series.wrapping_sub(start()));
    transport::is_recording() && (is_of_this_spool() || transport::has_other_nodes())
}
