//! The most bytes of elements that a process records.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::collectors::shared_count;
use crate::transport;

const VARIABLE: &str = "WAKELINE_TENSOR_BUDGET";
const DEFAULT_BYTES: u64 = 256 << 20;
const UNSET: u64 = u64::MAX;

static BUDGET: AtomicU64 = AtomicU64::new(UNSET);
static SPENT: AtomicU64 = AtomicU64::new(0);

/// Sets how many bytes of elements this process records in each session, in place of
/// `WAKELINE_TENSOR_BUDGET` or 256 MiB. A tensor that does not fit keeps its statistics only.
pub fn set_budget(bytes: u64) {
    BUDGET.store(bytes.min(shared_count::MAX_COUNT), Ordering::Relaxed);
}

pub(super) fn get() -> u64 {
    if BUDGET.load(Ordering::Relaxed) == UNSET {
        let text = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty());
        let bytes = text
            .as_deref()
            .map_or(Some(DEFAULT_BYTES), wakeline_model::parse_size);
        let budget = bytes.unwrap_or(DEFAULT_BYTES).min(shared_count::MAX_COUNT);
        let is_first = BUDGET.compare_exchange(UNSET, budget, Ordering::Relaxed, Ordering::Relaxed);
        if is_first.is_ok() && bytes.is_none() {
            let warning = format!(
                "wakeline: warning: {VARIABLE} is not a size such as 500M or 2G; using 256M\n"
            );
            // Not through `Stderr`, whose lock a fork can leave held.
            crate::recorder::discount(0, warning.len());
            let _ = rustix::io::write(rustix::stdio::stderr(), warning.as_bytes());
        }
    }
    BUDGET.load(Ordering::Relaxed)
}

/// Takes `bytes` from what is left of `budget`, if that is enough.
pub(super) fn spend(bytes: u64, budget: u64) -> bool {
    bytes == 0 || shared_count::add(&SPENT, transport::generation, bytes, budget).is_some()
}
