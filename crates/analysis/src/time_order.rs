//! Merges blocks into one stream of events in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use wakeline_model::{Block, Event, Source};

use crate::filter::Selection;
use crate::gaps::{self, LostBlocks};
use crate::{Filter, GapRow};

/// Events held at once, shared among the blocks that overlap in time.
const EVENT_BUDGET: usize = 1 << 20;
/// A smaller share would spend all its time decoding the block again.
const MIN_SHARE: usize = 256;

/// The selected events of an input by `start_ns`; equal times keep the input's order.
///
/// A block is read when its first start is reached. If so many overlap that they would not fit
/// in memory, each keeps only a share of its events and is read again for the next share.
pub struct TimeOrder<'a> {
    source: &'a dyn Source,
    selection: Selection<'a>,
    progress: &'a dyn Fn(u64),
    /// For each block with events to come, a time no later than the next of them.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    cursors: Vec<Cursor>,
    share: usize,
    decoded: Vec<Event>,
    lost: LostBlocks,
}

#[derive(Default)]
struct Cursor {
    loaded: std::vec::IntoIter<Event>,
    /// How many of the block's selected events have been loaded so far.
    taken: usize,
    /// The start of the first that has not.
    resume_ns: Option<u64>,
}

impl<'a> TimeOrder<'a> {
    /// `progress` is called with the number of events in each block that is reached or skipped.
    pub fn new(source: &'a dyn Source, filter: &Filter, progress: &'a dyn Fn(u64)) -> Self {
        let selection = Selection::new(filter, source.catalog());
        let blocks = source.blocks();
        let mut kept = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            if selection.keeps_block(block) {
                kept.push((block.first_start_ns, index));
            } else {
                progress(block.events);
            }
        }
        kept.sort_unstable();
        Self {
            source,
            selection,
            progress,
            share: share(kept.iter().map(|&(_, index)| &blocks[index])),
            queue: kept.into_iter().map(Reverse).collect(),
            cursors: blocks.iter().map(|_| Cursor::default()).collect(),
            decoded: Vec::new(),
            lost: LostBlocks::default(),
        }
    }

    /// The input's gaps, with the blocks that have failed to read so far.
    pub fn gaps(&self) -> Vec<GapRow> {
        gaps::gather(0, self.source.catalog(), &self.lost)
    }

    /// Loads a block's next share, and queues the block again unless that is empty.
    fn load(&mut self, index: usize) {
        let taken = self.cursors[index].taken;
        let count = self.source.blocks()[index].events;
        if taken == 0 {
            (self.progress)(count);
        }
        if let Err(gap) = self.source.read_block(index, &mut self.decoded) {
            return self.lost.add(index, count, gap);
        }
        self.decoded.retain(|it| self.selection.keeps_event(it));
        self.decoded.sort_by_key(|event| event.start_ns);
        let rest = self.decoded.get(taken..).unwrap_or_default();
        let (now, later) = rest.split_at(rest.len().min(self.share));
        if let Some(first) = now.first() {
            self.queue.push(Reverse((first.start_ns, index)));
            self.cursors[index] = Cursor {
                loaded: Vec::from(now).into_iter(),
                taken: taken + now.len(),
                resume_ns: later.first().map(|event| event.start_ns),
            };
        }
    }
}

impl Iterator for TimeOrder<'_> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        loop {
            let mut head = self.queue.peek_mut()?;
            let Reverse((_, index)) = *head;
            let cursor = &mut self.cursors[index];
            let Some(event) = cursor.loaded.next() else {
                PeekMut::pop(head);
                self.load(index);
                continue;
            };
            let upcoming = cursor.loaded.as_slice().first().map(|it| it.start_ns);
            if upcoming.is_none() {
                // Frees the buffer.
                cursor.loaded = Default::default();
            }
            match upcoming.or(cursor.resume_ns) {
                Some(start_ns) => *head = Reverse((start_ns, index)),
                None => _ = PeekMut::pop(head),
            }
            return Some(event);
        }
    }
}

/// How many events a block may keep loaded. `blocks` come in order of their first start.
fn share<'a>(blocks: impl Iterator<Item = &'a Block>) -> usize {
    let mut open = BinaryHeap::new();
    let mut events: u128 = 0;
    let mut share = usize::MAX;
    for block in blocks {
        while let Some(&Reverse((last_start_ns, count))) = open.peek()
            && last_start_ns < block.first_start_ns
        {
            open.pop();
            events -= u128::from(count);
        }
        open.push(Reverse((block.last_start_ns, block.events)));
        events += u128::from(block.events);
        if events > EVENT_BUDGET as u128 {
            share = share.min(EVENT_BUDGET / open.len());
        }
    }
    share.max(MIN_SHARE)
}
