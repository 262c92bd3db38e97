//! The lines of calls that are judged by their counters, from the events that the input has too.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Event, Layer, Op, StackId};
use wakeline_summary::lock;

use crate::gather::places::Places;
use crate::group::LARGE_BYTES;
use crate::position::Position;

/// A family of files, a layer, and a direction.
type Kind = (u32, Layer, Op);

/// The time of each stack's calls that are large, and of those that are not.
#[derive(Default)]
pub(super) struct Stacks(Mutex<BTreeMap<(Kind, bool, StackId), u64>>);

impl Stacks {
    pub(super) fn observe<'e>(
        &self,
        catalog: &Catalog,
        places: &Places<'_>,
        events: impl Iterator<Item = &'e Event>,
    ) {
        let mut own = FxHashMap::<_, u64>::default();
        for (event, stack) in events.filter_map(|it| Some((it, it.stack?))) {
            let call = &catalog.calls[event.call.index()];
            let kind = (places.family(event.path), call.layer, call.op);
            let sum = own
                .entry((kind, event.bytes >= Some(LARGE_BYTES), stack))
                .or_default();
            *sum = sum.saturating_add(event.duration_ns.unwrap_or(0));
        }
        let all = &mut lock(&self.0);
        for (key, ns) in own {
            let sum = all.entry(key).or_default();
            *sum = sum.saturating_add(ns);
        }
    }

    /// The costliest among the calls that are of about that size.
    pub(super) fn costliest(&self, kind: Kind, mean_bytes: f64) -> Position {
        let is_large = mean_bytes >= LARGE_BYTES as f64;
        let all = lock(&self.0);
        let stacks = all.range((kind, false, StackId(0))..=(kind, true, StackId(u32::MAX)));
        let costliest = stacks.max_by_key(|&(key, ns)| (key.1 == is_large, *ns, Reverse(key.2)));
        Position {
            stack: costliest.map(|(key, _)| key.2),
            waiting_at: None,
        }
    }
}
