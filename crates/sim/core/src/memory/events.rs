//! What the memory system will do, in time order.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use super::{Request, Side};
use crate::line::Line;
use crate::{Cycle, NEVER};

/// `ReachTlb`, `ReachL2` and `FillL1` concern one core alone, and go in its own queue.
#[derive(Clone, Copy)]
pub(super) enum Event {
    ReachTlb {
        core: usize,
        side: Side,
        page: u64,
    },
    ReachL2(Side, Request),
    ReachLlc(Request),
    /// A higher level's prefetcher wants a line in the last level alone.
    PrefetchLlc(Request),
    ReachDram {
        core: usize,
        line: Line,
    },
    /// A line of non-temporal stores has come as far as DRAM.
    WritePast {
        core: usize,
        line: Line,
    },
    /// A DRAM channel may be able to start a request.
    Arbitrate {
        channel: usize,
    },
    FillLlc(Line),
    FillL2 {
        core: usize,
        line: Line,
        write: bool,
        /// For how long the line is then on its way from another core, and of use to none.
        flight: Cycle,
    },
    FillL1 {
        core: usize,
        side: Side,
        line: Line,
        write: bool,
    },
}

struct Scheduled {
    /// The cycle, the source, and the order of making. One source's events are always made in the
    /// same order, however the cores' turns are cut.
    order: Reverse<(Cycle, usize, u64)>,
    event: Event,
}

impl Ord for Scheduled {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl PartialOrd for Scheduled {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Scheduled {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Scheduled {}

#[derive(Default)]
pub(super) struct Events {
    heap: BinaryHeap<Scheduled>,
    made: u64,
}

impl Events {
    pub fn schedule(&mut self, cycle: Cycle, event: Event) {
        self.made += 1;
        let source = match event {
            Event::ReachLlc(request) | Event::PrefetchLlc(request) => 1 + request.core,
            Event::WritePast { core, .. } => 1 + core,
            _ => 0,
        };
        self.heap.push(Scheduled {
            order: Reverse((cycle, source, self.made)),
            event,
        });
    }

    #[inline]
    pub fn next_cycle(&self) -> Cycle {
        self.heap.peek().map_or(NEVER, |next| next.order.0.0)
    }

    #[inline]
    pub fn take_due(&mut self, now: Cycle) -> Option<Event> {
        if self.next_cycle() > now {
            return None;
        }
        self.heap.pop().map(|due| due.event)
    }
}
