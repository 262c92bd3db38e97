//! What of an event counts, where one transfer or one wait appears at two layers.

use wakeline_model::{Call, Event, Op, Source};

use crate::Cost;
use crate::fold::{FallbackFiles, role};
use crate::sums::{Role, Sums};
use crate::totals::Totals;

/// Gives single events the costs that add up to a summary's [`Totals`](crate::Totals).
pub struct Attribution<'a> {
    calls: &'a [Call],
    fallbacks: FallbackFiles,
}

impl<'a> Attribution<'a> {
    /// Reads the input once if it has MPI-IO transfers, and otherwise not at all.
    pub fn of(source: &'a dyn Source) -> Self {
        Self {
            calls: &source.catalog().calls,
            fallbacks: FallbackFiles::find(source),
        }
    }

    /// Whether the event is a read or a write whose bytes count.
    #[inline]
    pub fn is_counted_transfer(&self, event: &Event) -> bool {
        let call = &self.calls[event.call.index()];
        let is_fallback = || self.fallbacks.any() && self.fallbacks.includes(event);
        matches!(call.op, Op::Read | Op::Write)
            && !call.layer.has_objects()
            && (role(event, call.layer) != Role::MpiIo || is_fallback())
    }

    /// Its time and bytes within its own layer, which other layers count again.
    #[inline]
    pub(crate) fn own_cost(&self, event: &Event) -> Cost {
        let sums = Sums::of(event, self.calls[event.call.index()].op);
        Cost::from(&Totals::within_layer(Role::Direct, &sums))
    }

    /// Its share of the totals.
    #[inline]
    pub fn cost(&self, event: &Event) -> Cost {
        let call = &self.calls[event.call.index()];
        if call.layer.has_objects() {
            return Cost::default();
        }
        let bytes = event
            .bytes
            .filter(|_| self.is_counted_transfer(event))
            .unwrap_or(0);
        let own = self.own_cost(event);
        let is_outermost = role(event, call.layer).is_outermost();
        Cost {
            calls: 1,
            failed: own.failed,
            sampled_ns: 0,
            mpiio_bytes: if call.layer.is_library() {
                own.bytes()
            } else {
                0
            },
            duration_ns: event.duration_ns.filter(|_| is_outermost).unwrap_or(0),
            bytes_read: if call.op == Op::Read { bytes } else { 0 },
            bytes_written: if call.op == Op::Write { bytes } else { 0 },
        }
    }
}
