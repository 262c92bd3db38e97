//! An input's I/O by the span around it. An input without spans pays nothing for it.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wakeline_model::{Event, NameId};

use super::lock;
use crate::Totals;
use crate::sums::{Role, Sums};

/// Totals by the name of the innermost span, or `None` outside all spans.
pub(crate) type BySpan = FxHashMap<Option<NameId>, Totals>;

/// Adds one block's events, each with its role and sums.
pub(super) fn add<'a>(all: &Mutex<BySpan>, events: impl Iterator<Item = (&'a Event, Role, Sums)>) {
    let mut own = FxHashMap::<_, Sums>::default();
    for (event, role, sums) in events {
        own.entry((event.span, role)).or_default().add(&sums);
    }
    let mut all = lock(all);
    for ((span, role), sums) in own {
        (all.entry(span).or_default()).add(&Totals::counted_once(role, &sums));
    }
}
