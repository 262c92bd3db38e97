//! Nesting the spans of one process that come in no order, by sweeping through their beginnings
//! and ends. Only spans that are open at the sweep's time, or in blocks around it, are held.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use wakeline_model::{Span, SpanId};

use super::by_thread::{ByThread, Thread};
use super::totals::{Children, Interval, SpanTotals};

#[derive(Default)]
pub(super) struct ByParent {
    /// Spans are taken from the back.
    coming: Vec<Open>,
    is_sorted: bool,
    open: FxHashMap<SpanId, Open>,
    /// The earliest first, and of those that end together, the deepest.
    ends: BinaryHeap<(Reverse<u64>, u32, SpanId)>,
}

struct Open {
    id: SpanId,
    parent: Option<SpanId>,
    thread: Thread,
    interval: Interval,
    children: Children,
    /// Its own end and those of its open children. A child on another thread may outlive it.
    awaited_ends: u64,
}

impl ByParent {
    pub fn push(&mut self, span: &Span, interval: Interval) {
        self.is_sorted = false;
        self.coming.push(Open {
            id: span.id,
            parent: span.parent,
            thread: Thread::of(span),
            interval,
            children: Children::default(),
            awaited_ends: 1,
        });
    }

    /// Goes on to `time_ns`, before which no span that is yet to be pushed starts; `None` is the end.
    pub fn advance(
        &mut self,
        time_ns: Option<u64>,
        threads: &mut ByThread,
        totals: &mut SpanTotals,
    ) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            // A stable sort merges the runs that are already in order.
            (self.coming)
                .sort_by_key(|it| Reverse((it.interval.start_ns, it.interval.depth, it.id)));
        }
        let is_due = |span: &mut Open| time_ns.is_none_or(|ns| span.interval.start_ns < ns);
        while let Some(span) = self.coming.pop_if(is_due) {
            self.end_before(Some(span.interval.start_ns), threads, totals);
            self.begin(span, totals);
        }
        self.end_before(time_ns, threads, totals);
    }

    fn begin(&mut self, mut span: Open, totals: &mut SpanTotals) {
        if self.open.contains_key(&span.id) {
            let counted = totals.count(&span.interval, span.children);
            return totals.roots.absorb(counted);
        }
        match span.parent.and_then(|id| self.open.get_mut(&id)) {
            Some(parent) => parent.awaited_ends += 1,
            None => span.parent = None,
        }
        (self.ends).push((
            Reverse(span.interval.end_ns()),
            span.interval.depth,
            span.id,
        ));
        self.open.insert(span.id, span);
    }

    fn end_before(
        &mut self,
        time_ns: Option<u64>,
        threads: &mut ByThread,
        totals: &mut SpanTotals,
    ) {
        while let Some(&(Reverse(end_ns), _, id)) = self.ends.peek()
            && time_ns.is_none_or(|ns| end_ns < ns)
        {
            self.ends.pop();
            let mut ending = Some(id);
            while let Some(id) = ending {
                ending = self.count_end(id, threads, totals);
            }
        }
    }

    /// If that was the span's last awaited end, counts it and gives its parent.
    fn count_end(
        &mut self,
        id: SpanId,
        threads: &mut ByThread,
        totals: &mut SpanTotals,
    ) -> Option<SpanId> {
        let span = self.open.get_mut(&id)?;
        span.awaited_ends -= 1;
        if span.awaited_ends > 0 {
            return None;
        }
        let span = self.open.remove(&id)?;
        let Some(parent) = span.parent.and_then(|id| self.open.get_mut(&id)) else {
            threads.add(span.thread, span.interval, span.children, totals);
            return None;
        };
        let mut counted = totals.count(&span.interval, span.children);
        let overrun_ns = span
            .interval
            .end_ns()
            .saturating_sub(parent.interval.end_ns());
        counted.covered_ns = match span.thread.tid == parent.thread.tid {
            true => counted.covered_ns.saturating_sub(overrun_ns),
            false => 0,
        };
        parent.children.absorb(counted);
        span.parent
    }
}
