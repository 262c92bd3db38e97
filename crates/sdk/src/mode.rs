//! One word that says who wants to hear of spans.
//!
//! Setting up takes no lock, which a fork could leave held: threads that race each do the same.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::counters::choice;
use crate::logger::{self, Level};
pub(crate) use crate::recorder::{is_preloaded, recorder};

/// Nobody has looked yet.
const UNKNOWN: u32 = 1 << 0;
/// A recorder takes spans.
pub(crate) const RECORDING: u32 = 1 << 1;
/// The logger writes them as markers.
pub(crate) const MARKERS: u32 = 1 << 2;
/// Counters are read around some of them.
pub(crate) const COUNTERS: u32 = 1 << 3;
/// The bits for which spans go through [`crate::observers`].
pub(crate) const OBSERVERS: u32 = MARKERS | COUNTERS;

static MODE: AtomicU32 = AtomicU32::new(UNKNOWN);

/// The bits, of which some other one is set if nobody has looked yet.
#[inline(always)]
pub(crate) fn peek() -> u32 {
    MODE.load(Ordering::Acquire)
}

/// The bits.
#[inline(always)]
pub(crate) fn get() -> u32 {
    match peek() {
        mode if mode & UNKNOWN == 0 => mode,
        _ => init(),
    }
}

pub(crate) fn set(bits: u32, on: bool) {
    get();
    match on {
        true => MODE.fetch_or(bits, Ordering::Release),
        false => MODE.fetch_and(!bits, Ordering::Release),
    };
}

#[cold]
fn init() -> u32 {
    let mut found = 0;
    if is_preloaded() {
        found |= RECORDING;
    }
    if logger::enabled(Level::Timing) {
        found |= MARKERS;
    }
    if choice::wants_spans() {
        found |= COUNTERS;
    }
    let set = MODE.compare_exchange(UNKNOWN, found, Ordering::Release, Ordering::Acquire);
    set.err().unwrap_or(found)
}
