//! Nesting the spans of one process that come in no order, by sweeping through their beginnings
//! and ends. Only spans that are open at the sweep's time, or in blocks around it, are held.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use wakeline_model::{Span, SpanId};

use super::by_thread::{ByThread, Thread};
use super::settle::{Children, Ledger, Visit};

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
    visit: Visit,
    children: Children,
    /// Its own end and those of its open children. A child on another thread may outlive it.
    awaited_ends: u64,
}

impl ByParent {
    pub fn push(&mut self, span: &Span, visit: Visit) {
        self.is_sorted = false;
        self.coming.push(Open {
            id: span.id,
            parent: span.parent,
            thread: Thread::of(span),
            visit,
            children: Children::default(),
            awaited_ends: 1,
        });
    }

    /// Goes on to `time_ns`, before which no span that is yet to be pushed starts; `None` is the end.
    pub fn advance(&mut self, time_ns: Option<u64>, threads: &mut ByThread, ledger: &mut Ledger) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            // A stable sort merges the runs that are already in order.
            (self.coming).sort_by_key(|it| Reverse((it.visit.start_ns, it.visit.depth, it.id)));
        }
        let is_due = |span: &mut Open| time_ns.is_none_or(|ns| span.visit.start_ns < ns);
        while let Some(span) = self.coming.pop_if(is_due) {
            self.end_before(Some(span.visit.start_ns), threads, ledger);
            self.begin(span, ledger);
        }
        self.end_before(time_ns, threads, ledger);
    }

    fn begin(&mut self, mut span: Open, ledger: &mut Ledger) {
        if self.open.contains_key(&span.id) {
            let settled = ledger.settle(&span.visit, span.children);
            return ledger.roots.absorb(settled);
        }
        match span.parent.and_then(|id| self.open.get_mut(&id)) {
            Some(parent) => parent.awaited_ends += 1,
            None => span.parent = None,
        }
        (self.ends).push((Reverse(span.visit.end_ns()), span.visit.depth, span.id));
        self.open.insert(span.id, span);
    }

    fn end_before(&mut self, time_ns: Option<u64>, threads: &mut ByThread, ledger: &mut Ledger) {
        while let Some(&(Reverse(end_ns), _, id)) = self.ends.peek()
            && time_ns.is_none_or(|ns| end_ns < ns)
        {
            self.ends.pop();
            let mut ending = Some(id);
            while let Some(id) = ending {
                ending = self.count_end(id, threads, ledger);
            }
        }
    }

    /// If that was the span's last awaited end, settles it and gives its parent.
    fn count_end(
        &mut self,
        id: SpanId,
        threads: &mut ByThread,
        ledger: &mut Ledger,
    ) -> Option<SpanId> {
        let span = self.open.get_mut(&id)?;
        span.awaited_ends -= 1;
        if span.awaited_ends > 0 {
            return None;
        }
        let span = self.open.remove(&id)?;
        let Some(parent) = span.parent.and_then(|id| self.open.get_mut(&id)) else {
            threads.add(span.thread, span.visit, span.children, ledger);
            return None;
        };
        let mut settled = ledger.settle(&span.visit, span.children);
        let overrun_ns = span.visit.end_ns().saturating_sub(parent.visit.end_ns());
        settled.covered_ns = match span.thread.tid == parent.thread.tid {
            true => settled.covered_ns.saturating_sub(overrun_ns),
            false => 0,
        };
        parent.children.absorb(settled);
        span.parent
    }
}
