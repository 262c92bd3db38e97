//! Nesting the spans of one process that come in no order, by sweeping through their beginnings
//! and ends. Only spans that are open at the sweep's time, or in blocks around it, are held.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use wakeline_model::{Span, SpanKey};

use super::by_thread::{ByThread, Thread};
use super::totals::{Children, Interval, SpanTotals};

#[derive(Default)]
pub(super) struct ByParent {
    /// Spans are taken from the back.
    coming: Vec<Open>,
    is_sorted: bool,
    open: FxHashMap<SpanKey, Open>,
    /// The earliest first, and of those that end together, the deepest.
    ends: BinaryHeap<(Reverse<u64>, u32, SpanKey)>,
}

struct Open {
    id: SpanKey,
    parent: Option<SpanKey>,
    /// Whether the parent is not among the open spans, and so is to be found afterwards.
    is_detached: bool,
    /// The latest end of its children on its own thread. Those of asynchronous tasks overlap.
    covered_until_ns: u64,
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
            id: span.key(),
            parent: span.parent_key(),
            is_detached: false,
            covered_until_ns: 0,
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
            Some(parent) => {
                parent.awaited_ends += 1;
                if span.thread.tid == parent.thread.tid && span.interval.duration_ns.is_some() {
                    let from_ns = span.interval.start_ns.max(parent.covered_until_ns);
                    let end_ns = span.interval.end_ns().min(parent.interval.end_ns());
                    parent.children.covered_ns += end_ns.saturating_sub(from_ns);
                    parent.covered_until_ns = end_ns.max(from_ns);
                }
            }
            None => span.is_detached = true,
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
        id: SpanKey,
        threads: &mut ByThread,
        totals: &mut SpanTotals,
    ) -> Option<SpanKey> {
        let span = self.open.get_mut(&id)?;
        span.awaited_ends -= 1;
        if span.awaited_ends > 0 {
            return None;
        }
        let span = self.open.remove(&id)?;
        let Some(key) = span.parent else {
            threads.add(span.thread, span.interval, span.children, totals);
            return None;
        };
        let mut counted = totals.count(&span.interval, span.children);
        counted.covered_ns = 0;
        match self.open.get_mut(&key).filter(|_| !span.is_detached) {
            Some(parent) => parent.children.absorb(counted),
            None => {
                totals.detach(key, counted);
                return None;
            }
        }
        Some(key)
    }
}
