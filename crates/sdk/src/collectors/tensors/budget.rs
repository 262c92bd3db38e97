//! The most bytes of elements that a process and its forks record.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::collectors::shared_count::{self, MAX_COUNT};
use crate::family::{Shared, mapped_at_start};

const VARIABLE: &str = "WAKELINE_TENSOR_BUDGET";
const DEFAULT_BYTES: u64 = 256 << 20;

/// One more than the budget; 0 until that is known.
// SAFETY: an atomic integer.
static BUDGET: Shared<AtomicU64> = unsafe { Shared::new(mapped_at_start!(BUDGET)) };
// SAFETY: likewise.
static SPENT: Shared<AtomicU64> = unsafe { Shared::new(mapped_at_start!(SPENT)) };

/// To be called when a session begins.
#[cfg(feature = "session")]
pub(crate) fn renew_budget() {
    BUDGET.get();
    SPENT.renew();
}

/// Sets how many bytes of elements this process and its forks record together in each session, in
/// place of `WAKELINE_TENSOR_BUDGET` or 256 MiB. A tensor that does not fit keeps its statistics only.
pub fn set_budget(bytes: u64) {
    if let Some(budget) = BUDGET.get() {
        budget.store(bytes.min(MAX_COUNT) + 1, Relaxed);
    }
}

pub(super) fn get() -> u64 {
    let Some(budget) = BUDGET.get() else { return 0 };
    if budget.load(Relaxed) == 0 {
        let text = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty());
        let bytes = text
            .as_deref()
            .map_or(Some(DEFAULT_BYTES), wakeline_model::parse_size);
        let stored = bytes.unwrap_or(DEFAULT_BYTES).min(MAX_COUNT) + 1;
        if budget.compare_exchange(0, stored, Relaxed, Relaxed).is_ok() && bytes.is_none() {
            crate::recorder::warn(&format!(
                "wakeline: warning: {VARIABLE} is not a size such as 500M or 2G; using 256M\n"
            ));
        }
    }
    budget.load(Relaxed) - 1
}

/// Takes `bytes` from what is left of `budget`, if that is enough.
pub(super) fn spend(bytes: u64, budget: u64) -> bool {
    let spend = |spent| shared_count::add(spent, || 0, bytes, budget);
    bytes == 0 || SPENT.get().and_then(spend).is_some()
}
