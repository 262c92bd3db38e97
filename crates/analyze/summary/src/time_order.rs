//! Merges blocks into one stream of events, or of spans, in time order.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::hint::black_box;

use wakeline_model::{Block, Catalog, Event, Gap, Record, RecordKind, Source, Span};

use crate::backlog::Backlog;
use crate::filter::Selection;
use crate::gaps::LostBlocks;
use crate::{Filter, GapRow};

/// The bytes held at once, shared among the blocks that overlap in time.
const BUDGET: usize = 128 << 20;
/// A share of fewer items would spend all its time decoding the block again.
const MIN_SHARE: usize = 256;

/// So many of a block's items are fetched side by side, or taken from its backlog.
const AHEAD: usize = 8;

/// The selected events of an input by `start_ns`; equal times keep the input's order.
///
/// A block is read when its first start is reached. If so many overlap that they would not fit
/// in memory, their events are packed. If that is too little, each keeps only a share of its events
/// and is read again for the next share.
pub struct TimeOrder<'a>(Merge<'a, Event>);

/// The selected spans of an input in the same way, and after them those on other clocks. A filter
/// that names paths selects none.
pub struct SpanOrder<'a>(Merge<'a, Span>);

/// The time by which whatever is on another clock is ordered.
const LAST: u64 = u64::MAX;

/// What blocks hold.
trait Item: Sized {
    type Backlog: ExactSizeIterator<Item = Self>;

    /// The first [`MIN_SHARE`] of `items`, and as many more as fit in `room` bytes.
    fn backlog(items: &[Self], room: usize) -> Self::Backlog;
    fn read(source: &dyn Source, index: usize, items: &mut Vec<Self>) -> Result<(), Gap>;
    fn is_kept_by(&self, selection: &Selection<'_>) -> bool;
    fn time_ns(&self) -> u64;

    /// Any value that comes from fields all over the item. Reading it brings them into the cache.
    fn touch(&self) -> u64 {
        self.time_ns()
    }
}

impl Item for Event {
    type Backlog = Backlog;

    fn backlog(events: &[Self], room: usize) -> Backlog {
        Backlog::of(events, MIN_SHARE, room)
    }

    fn read(source: &dyn Source, index: usize, events: &mut Vec<Self>) -> Result<(), Gap> {
        source.read_block(index, events)
    }

    #[inline]
    fn is_kept_by(&self, selection: &Selection<'_>) -> bool {
        selection.keeps_event(self)
    }

    #[inline]
    fn time_ns(&self) -> u64 {
        self.start_ns
    }

    #[inline(always)]
    fn touch(&self) -> u64 {
        let has = self.duration_ns.is_some()
            ^ self.detail.is_some()
            ^ self.stack.is_some()
            ^ self.span.is_some();
        self.start_ns ^ self.buffered_calls ^ u64::from(self.path.0) ^ u64::from(has)
    }
}

impl Item for Span {
    type Backlog = std::vec::IntoIter<Self>;

    fn backlog(spans: &[Self], room: usize) -> Self::Backlog {
        let count = MIN_SHARE.max(room / size_of::<Self>()).min(spans.len());
        Vec::from(&spans[..count]).into_iter()
    }

    fn read(source: &dyn Source, index: usize, spans: &mut Vec<Self>) -> Result<(), Gap> {
        let mut records = Vec::new();
        source.read_records(index, &mut records)?;
        spans.clear();
        spans.extend(records.into_iter().filter_map(|record| match record {
            Record::Span(span) => Some(span),
            _ => None,
        }));
        Ok(())
    }

    fn is_kept_by(&self, selection: &Selection<'_>) -> bool {
        selection.keeps_span(self)
    }

    fn time_ns(&self) -> u64 {
        self.clock.map_or(self.start_ns, |_| LAST)
    }
}

/// The blocks of spans, each with its index among the blocks of records.
pub(crate) fn span_blocks(source: &dyn Source) -> impl Iterator<Item = (usize, Block)> {
    let blocks = source.record_blocks().iter().enumerate();
    (blocks.filter(|(_, block)| block.kind == RecordKind::Span)).map(|(index, block)| {
        let block = Block {
            process: block.process,
            events: block.records,
            first_start_ns: block.first_start_ns,
            last_start_ns: block.last_start_ns,
        };
        (index, block)
    })
}

/// Visits the events of a [`TimeOrder`] in no particular order, which is quicker, and gives its gaps.
pub fn each_event(
    source: &dyn Source,
    filter: &Filter,
    progress: &dyn Fn(u64),
    mut visit: impl FnMut(&Event),
) -> Vec<GapRow> {
    let selection = Selection::new(filter, source.catalog());
    let (mut events, mut lost) = (Vec::new(), LostBlocks::default());
    for (index, block) in source.blocks().iter().enumerate() {
        if selection.keeps_block(block) {
            if let Err(gap) = source.read_block(index, &mut events) {
                lost.add(index, block.events, gap);
            }
            (events.iter().filter(|it| selection.keeps_event(it))).for_each(&mut visit);
        }
        progress(block.events);
    }
    lost.all_gaps(0, source.catalog())
}

impl<'a> TimeOrder<'a> {
    /// `progress` is called with the number of events in each block that is reached or skipped.
    pub fn new(source: &'a dyn Source, filter: &Filter, progress: &'a dyn Fn(u64)) -> Self {
        let blocks = source.blocks().iter().copied().enumerate();
        Self(Merge::new(source, blocks, filter, progress))
    }

    /// Holds about so many bytes of events, in place of 128 MiB.
    #[must_use]
    pub fn within(mut self, bytes: usize) -> Self {
        self.0.budget = bytes;
        self
    }

    /// The next event, where it lies. With [`Self::advance`], this is quicker than taking a copy.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<&Event> {
        self.0.peek()
    }

    /// Passes over the next event.
    #[inline(always)]
    pub fn advance(&mut self) {
        self.0.take(|loaded| loaded.pop_front().map(drop));
    }

    /// The input's gaps, with the blocks that have failed to read so far.
    pub fn gaps(&self) -> Vec<GapRow> {
        self.0.lost.all_gaps(0, self.0.source.catalog())
    }

    /// The same, and also those of the same input's `spans`.
    pub fn gaps_with(&self, spans: &SpanOrder<'_>) -> Vec<GapRow> {
        let mut gaps = self.gaps();
        gaps.extend(spans.0.lost.all_gaps(0, &Catalog::default()));
        gaps.sort();
        gaps
    }
}

impl<'a> SpanOrder<'a> {
    /// Reads nothing yet.
    pub fn new(source: &'a dyn Source, filter: &Filter) -> Self {
        let blocks = span_blocks(source).filter(|_| filter.paths.is_empty());
        Self(Merge::new(source, blocks, filter, &|_| {}))
    }
}

impl Iterator for TimeOrder<'_> {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        self.0.take(VecDeque::pop_front)
    }
}

impl Iterator for SpanOrder<'_> {
    type Item = Span;

    fn next(&mut self) -> Option<Span> {
        self.0.take(VecDeque::pop_front)
    }
}

struct Merge<'a, T: Item> {
    source: &'a dyn Source,
    selection: Selection<'a>,
    progress: &'a dyn Fn(u64),
    /// For each cursor with items to come, a time no later than the next of them.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    cursors: Vec<Cursor<T>>,
    budget: usize,
    /// The most items in blocks that overlap.
    peak: u128,
    decoded: Vec<T>,
    lost: LostBlocks,
}

struct Cursor<T: Item> {
    block: usize,
    /// How many items the block has.
    count: u64,
    is_reached: bool,
    loaded: VecDeque<T>,
    /// What follows those, if the block did not fit whole.
    backlog: Option<Box<T::Backlog>>,
    /// How many of the block's selected items have been loaded so far.
    taken: usize,
    /// The time of the first that has not.
    resume_ns: Option<u64>,
}

impl<T: Item> Cursor<T> {
    #[inline(never)]
    fn refill(&mut self) {
        if let Some(backlog) = &mut self.backlog {
            (self.loaded).extend(T::Backlog::by_ref(backlog).take(AHEAD));
        }
        self.backlog.take_if(|it| it.len() == 0);
    }
}

impl<'a, T: Item> Merge<'a, T> {
    fn new(
        source: &'a dyn Source,
        blocks: impl Iterator<Item = (usize, Block)>,
        filter: &Filter,
        progress: &'a dyn Fn(u64),
    ) -> Self {
        let selection = Selection::new(filter, source.catalog());
        let (kept, skipped): (Vec<_>, Vec<_>) = blocks.partition(|it| selection.keeps_block(&it.1));
        skipped.iter().for_each(|(_, block)| progress(block.events));
        let starts = kept.iter().map(|(_, block)| block.first_start_ns);
        let mut starts: Vec<_> = starts.zip(0..kept.len()).collect();
        starts.sort_unstable();
        let cursor = |&(block, Block { events, .. })| Cursor {
            block,
            count: events,
            is_reached: false,
            loaded: Default::default(),
            backlog: None,
            taken: 0,
            resume_ns: None,
        };
        Self {
            source,
            selection,
            progress,
            budget: BUDGET,
            peak: peak(starts.iter().map(|&(_, index)| &kept[index].1)),
            queue: starts.into_iter().map(Reverse).collect(),
            cursors: kept.iter().map(cursor).collect(),
            decoded: Vec::new(),
            lost: LostBlocks::default(),
        }
    }

    /// Loads the next share of a block that is due at `due_ns`, and queues it again if it has more.
    #[inline(never)]
    fn load(&mut self, due_ns: u64, index: usize) {
        let (cursor, items) = (&mut self.cursors[index], &mut self.decoded);
        if !std::mem::replace(&mut cursor.is_reached, true) {
            (self.progress)(cursor.count);
        }
        if let Err(gap) = T::read(self.source, cursor.block, items) {
            return self.lost.add(cursor.block, cursor.count, gap);
        }
        items.retain(|it| it.is_kept_by(&self.selection));
        items.sort_by_key(T::time_ns);
        let rest = items.get(cursor.taken..).unwrap_or_default();
        let Some(first) = rest.first() else { return };
        self.queue.push(Reverse((first.time_ns(), index)));
        // What comes last of all is not held in memory until then.
        let timely = rest.partition_point(|it| it.time_ns() < LAST || due_ns == LAST);
        let room = (self.budget as u128 * u128::from(cursor.count) / self.peak) as usize;
        let backlog = (timely * size_of::<T>() > room).then(|| T::backlog(&rest[..timely], room));
        let now = cursor.taken..cursor.taken + backlog.as_ref().map_or(timely, |it| it.len());
        (cursor.taken, cursor.resume_ns) = (now.end, items.get(now.end).map(T::time_ns));
        cursor.backlog = backlog.map(Box::new);
        cursor.loaded = match &mut cursor.backlog {
            Some(backlog) => T::Backlog::by_ref(backlog).take(AHEAD).collect(),
            // A block that fills most of the buffer takes it along, and is not copied.
            None if now.len() == items.len() && 2 * now.len() > items.capacity() => {
                std::mem::take(items).into()
            }
            None => items.drain(now).collect(),
        };
    }

    /// The cursor that has the next item loaded.
    #[inline(always)]
    fn head(&mut self) -> Option<usize> {
        loop {
            let Reverse((due_ns, index)) = *self.queue.peek()?;
            if !self.cursors[index].loaded.is_empty() {
                return Some(index);
            }
            self.queue.pop();
            self.load(due_ns, index);
        }
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<&T> {
        let index = self.head()?;
        self.cursors[index].loaded.front()
    }

    /// Moves past the next item, which `pop` is to take from the front.
    #[inline(always)]
    fn take<R>(&mut self, pop: impl FnOnce(&mut VecDeque<T>) -> Option<R>) -> Option<R> {
        let index = self.head()?;
        let cursor = &mut self.cursors[index];
        let item = pop(&mut cursor.loaded);
        if cursor.backlog.is_some() {
            if cursor.loaded.is_empty() {
                cursor.refill();
            }
        } else if cursor.loaded.len().is_multiple_of(AHEAD) {
            // Blocks take turns, which defeats the processor's own fetching ahead.
            let ahead = cursor.loaded.as_slices().0.iter().take(AHEAD + 1);
            black_box(ahead.fold(0, |bits, item| bits ^ item.touch()));
        }
        let upcoming = cursor.loaded.front().map(T::time_ns);
        if upcoming.is_none() {
            // One buffer is kept for the next block, and the others are freed.
            let emptied = Vec::from(std::mem::take(&mut cursor.loaded));
            if emptied.capacity() > self.decoded.capacity() {
                self.decoded = emptied;
            }
        }
        let mut head = self.queue.peek_mut()?;
        match upcoming.or(cursor.resume_ns) {
            Some(time_ns) => *head = Reverse((time_ns, index)),
            None => _ = PeekMut::pop(head),
        }
        item
    }
}

/// The most events in blocks that overlap, or 1. `blocks` come in order of their first start.
fn peak<'a>(blocks: impl Iterator<Item = &'a Block>) -> u128 {
    let mut open = BinaryHeap::new();
    let mut events: u128 = 0;
    let mut peak = 1;
    for block in blocks {
        while let Some(&Reverse((last_start_ns, count))) = open.peek()
            && last_start_ns < block.first_start_ns
        {
            open.pop();
            events -= u128::from(count);
        }
        open.push(Reverse((block.last_start_ns, block.events)));
        events += u128::from(block.events);
        peak = events.max(peak);
    }
    peak
}
