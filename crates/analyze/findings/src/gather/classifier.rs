//! Sorts the events of a block into classes.
//!
//! Nothing that decides a class is carried from one block to the next, so the order of blocks,
//! and which thread reads them, does not change a finding.
//!
//! So an open whose close is in the next block is left out. Past 512 files in use by one thread
//! within a block, a small request whose predecessor is forgotten is taken to be like the site's
//! others.

use rustc_hash::FxHashMap;
use wakeline_model::{CallId, Detail, Event, Layer, Op, PathId, ProcessId, StackId};

use super::block_sample::LONGEST_CALL_NS;
use super::cursor::{Cursor, FirstTransfer, OpenFile, Request};
use super::history::{O_CREAT, O_TRUNC};
use super::ranges::{Batch, Range};
use super::row::Row;
use super::sums::{Key, WaitedShare};
use super::timeline::{BusyInterval, Timeline};
use super::{Gatherer, RankThroughput};
use crate::group::{Class, TINY_FILE_BYTES};
use crate::position::Position;

/// How many files a thread's positions are followed in at once.
const CURSORS: usize = 512;
/// With more rows than this, a classifier flushes them and starts afresh.
const MAX_ROWS: usize = 4096;
/// Lookups beyond these in one open are not part of opening the file.
const LOOKUPS_OF_AN_OPEN: u8 = 3;

/// In choosing a line's costliest stack, each call counts for this much more, so that one slow
/// call by another way, as of an import, does not outweigh a loop.
const AROUND_A_CALL_NS: u64 = 10_000;

const ENOENT: u32 = 2;
const ENOTDIR: u32 = 20;
const EAGAIN: u32 = 11;
const EACCES: u32 = 13;
/// A lock that is free is taken far sooner, even from a server nearby.
const BLOCKED_NS: u64 = 1_000_000;

/// The row that a stack last led to.
#[derive(Clone, Copy)]
struct Shortcut {
    call: CallId,
    waiting_at: Option<StackId>,
    position: Position,
    row: u32,
    duration_ns: u64,
}

/// The thread whose events are being read.
#[derive(Default)]
struct Thread {
    process: ProcessId,
    rank: Option<u32>,
    /// What holds for the current call, and for any that ends by `known_until_ns`.
    waited: WaitedShare,
    waiting_at: Option<StackId>,
    known_until_ns: u64,
    interval: BusyInterval,
    throughput: RankThroughput<Key>,
    active_rows: Vec<usize>,
    used_cursors: Vec<usize>,
}

pub(super) struct Classifier {
    rows: Vec<Row>,
    row_numbers: FxHashMap<Key, u32>,
    /// By stack.
    shortcuts: Vec<Option<Shortcut>>,
    /// The row of the last event without a stack, by its file and call.
    last_stackless: Option<(PathId, CallId, usize)>,
    cursors: Vec<Option<Cursor>>,
    /// Beside the cursors.
    opens: Vec<Option<OpenFile>>,
    thread: Thread,
    /// How many calls each event of the current block stands for.
    weight: u64,
    timeline: Timeline,
    ranges: Batch,
}

impl Classifier {
    pub(super) fn new(stacks: usize) -> Self {
        Self {
            rows: Vec::new(),
            row_numbers: FxHashMap::default(),
            shortcuts: vec![None; stacks],
            last_stackless: None,
            cursors: vec![None; CURSORS],
            opens: vec![None; CURSORS],
            thread: Thread::default(),
            weight: 1,
            timeline: Timeline::default(),
            ranges: Batch::default(),
        }
    }

    /// Takes events of one process, in order of thread and then of time.
    pub(super) fn observe<'e>(
        &mut self,
        shared: &Gatherer<'_>,
        weight: u64,
        events: impl Iterator<Item = &'e Event>,
    ) {
        self.weight = weight;
        let longest_ns = if weight > 1 {
            LONGEST_CALL_NS
        } else {
            u64::MAX
        };
        let mut tid = None;
        for event in events {
            if tid != Some(event.tid) {
                self.end_thread(shared);
                tid = Some(event.tid);
                self.thread.process = event.process;
                self.thread.known_until_ns = 0;
                self.thread.rank = shared.catalog.processes[event.process.index()].rank;
                self.thread.interval = BusyInterval::at(event.start_ns);
            }
            if let Some(duration_ns) = event.duration_ns {
                self.add(shared, event, duration_ns.min(longest_ns));
            }
        }
        self.end_thread(shared);
        shared.ranges.take(&mut self.ranges);
        if self.rows.len() > MAX_ROWS {
            self.flush(shared);
        }
    }

    pub(super) fn flush(&mut self, shared: &Gatherer<'_>) {
        for shortcut in self.shortcuts.iter_mut().filter_map(Option::take) {
            let sums = &mut self.rows[shortcut.row as usize].sums;
            sums.add_stack(shortcut.position, shortcut.duration_ns);
        }
        self.row_numbers.clear();
        self.last_stackless = None;
        let groups = self.rows.drain(..).map(|row| (row.key, row.sums));
        shared.add_groups(groups, &std::mem::take(&mut self.timeline));
    }

    #[inline(always)]
    fn add(&mut self, shared: &Gatherer<'_>, event: &Event, duration_ns: u64) {
        let call = shared.calls[event.call.index()];
        let is_transfer = matches!(call.op, Op::Read | Op::Write);
        let end_ns = event.start_ns.saturating_add(duration_ns);
        if end_ns >= self.thread.known_until_ns || call.is_asynchronous {
            self.weigh(shared, event, duration_ns, call.is_asynchronous);
        }
        if let Some(parent) = event
            .parents
            .get(Layer::MpiIo)
            .filter(|_| call.layer != Layer::MpiIo)
        {
            if is_transfer && shared.calls[parent.call.index()].op == call.op {
                self.add_beneath(shared, event, parent.call, duration_ns);
            }
            return;
        }
        self.thread.interval.add(end_ns, duration_ns);
        let slot = self.slot(event.path);
        if let Some(Detail::Stream(used)) = &event.detail
            && let Some(reader) = self.cursors[slot].as_ref().and_then(|it| it.reader)
        {
            let sum = &mut self.rows[reader as usize].sums.used_bytes;
            *sum = sum.saturating_add(used.bytes_read.saturating_mul(self.weight));
        }
        match event.bytes {
            Some(bytes @ 1..) if is_transfer => {
                self.add_transfer(shared, event, slot, bytes, duration_ns);
            }
            _ => self.add_metadata(shared, event, slot, duration_ns),
        }
    }

    fn weigh(&mut self, shared: &Gatherer<'_>, event: &Event, ns: u64, is_asynchronous: bool) {
        let (share, waiting_at, until_ns) = shared.weigh(event, ns, is_asynchronous);
        let thread = &mut self.thread;
        (thread.waited, thread.waiting_at) = (WaitedShare::new(share), waiting_at);
        thread.known_until_ns = until_ns;
    }

    #[inline(always)]
    fn add_transfer(
        &mut self,
        shared: &Gatherer<'_>,
        event: &Event,
        slot: usize,
        bytes: u64,
        duration_ns: u64,
    ) {
        let call = shared.calls[event.call.index()];
        let is_write = call.op == Op::Write;
        let number = self.row(shared, event, event.call, duration_ns);
        let row = &mut self.rows[number];
        let cursor = self.cursors[slot].get_or_insert(Cursor::new(event.path));
        cursor.reader = (call.counts_use && !is_write).then_some(number as u32);
        let seek_ns = cursor.seek_ns.take();
        let duration_ns = duration_ns.saturating_add(seek_ns.unwrap_or(0));
        let extends = row.range.path == event.path && Some(row.range.end) == event.offset;
        let class = cursor.classify(Request {
            is_write,
            offset: event.offset,
            bytes,
            size: bytes.max(event.requested.unwrap_or(0)),
            // Others that share the position, or append, move it without a seek.
            continues: extends && row.range.end > 0 || call.uses_position && seek_ns.is_none(),
        });

        if let Some(open) = &mut self.opens[slot] {
            let is_first = open.bytes == 0;
            open.bytes = open.bytes.saturating_add(bytes);
            open.wrote |= is_write;
            open.is_handed_on = false;
            if is_first && bytes <= TINY_FILE_BYTES && class != Class::Reread {
                row.note(event, 0);
                open.first_transfer = Some(FirstTransfer {
                    row: number,
                    class,
                    bytes,
                    duration_ns,
                });
                if is_write && !call.layer.is_library() {
                    self.add_range(shared, event, number, is_write, duration_ns);
                }
                return;
            }
        }
        row.charge(
            event,
            class,
            (self.weight, self.thread.waited),
            bytes,
            duration_ns,
        );
        if self.thread.rank.is_some() && !call.is_collective {
            let [bytes, ns] = [bytes, duration_ns].map(|it| it.saturating_mul(self.weight));
            self.thread.throughput.add_calls(self.weight, bytes, ns);
        }
        // A view can spread an MPI-IO write, so its range comes from the calls beneath it.
        if class != Class::Reread && !call.layer.is_library() {
            self.add_range(shared, event, number, is_write, duration_ns);
        }
    }

    /// A transfer that an MPI-IO call caused. Its time is part of that call's.
    fn add_beneath(&mut self, shared: &Gatherer<'_>, event: &Event, parent: CallId, ns: u64) {
        let number = self.row(shared, event, parent, 0);
        let sums = &mut self.rows[number].sums;
        sums.beneath.add(
            self.weight,
            event.bytes.unwrap_or(0),
            ns,
            self.thread.waited,
        );
        let is_write = shared.calls[event.call.index()].op == Op::Write;
        self.add_range(shared, event, number, is_write, ns);
    }

    #[inline(always)]
    fn add_range(
        &mut self,
        shared: &Gatherer<'_>,
        event: &Event,
        number: usize,
        is_write: bool,
        duration_ns: u64,
    ) {
        let Some(start) = event.offset else { return };
        let Row { key, range, .. } = &mut self.rows[number];
        let end = start.saturating_add(event.bytes.unwrap_or(0));
        if range.path == event.path && range.end == start && range.start < start {
            range.end = end;
            range.duration_ns = range.duration_ns.saturating_add(duration_ns);
            return;
        }
        shared.ranges.offer(range, &mut self.ranges);
        *range = Range {
            path: event.path,
            start,
            end,
            is_write,
            process: event.process,
            rank: self.thread.rank,
            start_ns: event.start_ns,
            duration_ns,
            key: *key,
        };
    }

    /// Any call that moved no bytes.
    fn add_metadata(&mut self, shared: &Gatherer<'_>, event: &Event, slot: usize, ns: u64) {
        let op = shared.calls[event.call.index()].op;
        if let Some(replaced) = event.other_path.filter(|_| op == Op::Rename)
            && let Some(cursor) = &mut self.cursors[replaced.index() % CURSORS]
            && cursor.path == replaced
        {
            cursor.forget_reads();
        }
        let cursor = self.cursors[slot].get_or_insert(Cursor::new(event.path));
        let succeeded = event.errno == 0;
        match (op, &mut self.opens[slot]) {
            (Op::Seek, _) => cursor.seek_ns = Some(ns.saturating_add(cursor.seek_ns.unwrap_or(0))),
            (Op::Open, _) if succeeded => {
                cursor.reopen();
                if event.flags.is_some_and(|flags| flags & O_TRUNC != 0) {
                    cursor.forget_reads();
                }
                self.end_open(slot, None);
                let opener = self.row(shared, event, event.call, ns);
                let row = &mut self.rows[opener];
                row.sums.distinct.add_for(event.process, event.path, 0);
                row.note(event, 0);
                self.opens[slot] = Some(OpenFile {
                    opener,
                    metadata_ns: ns,
                    waited: self.thread.waited,
                    creates: event.flags.is_some_and(|flags| flags & O_CREAT != 0),
                    ..OpenFile::default()
                });
            }
            (Op::Close, Some(open)) => {
                let unspent_ns = cursor.seek_ns.take().unwrap_or(0);
                open.metadata_ns = (open.metadata_ns.saturating_add(ns)).saturating_add(unspent_ns);
                self.end_open(slot, Some(event.start_ns.saturating_add(ns)));
            }
            (Op::Stat | Op::Read, Some(open)) if open.lookups < LOOKUPS_OF_AN_OPEN => {
                open.lookups += u8::from(op == Op::Stat);
                open.metadata_ns = open.metadata_ns.saturating_add(ns);
            }
            (Op::Map, Some(open)) => open.is_mapped = true,
            (Op::Dup, Some(open)) => open.is_handed_on = true,
            (Op::Read | Op::Write | Op::Close | Op::Map | Op::Dup, _) => {}
            (_, open) => {
                // A listing goes on if its buffer has served calls. With no buffer, it ends at the close.
                let is_buffered = op == Op::Readdir && event.buffered_calls > 0;
                let open = open.as_mut().filter(|_| op == Op::Readdir);
                let goes_on = open
                    .is_some_and(|it| std::mem::replace(&mut it.is_listing, !is_buffered))
                    || is_buffered;
                let class = match (op, event.errno) {
                    (Op::Lock, EAGAIN | EACCES) => Class::Refused,
                    (Op::Lock, _) if ns >= BLOCKED_NS => Class::Blocked,
                    (_, 0) if !goes_on => Class::Plain,
                    (_, ENOENT | ENOTDIR) => Class::Missing,
                    _ => Class::Other,
                };
                let number = self.row(shared, event, event.call, ns);
                let row = &mut self.rows[number];
                if succeeded || op == Op::Lock {
                    let path = if op == Op::Readdir && self.opens[slot].is_none() {
                        shared.places.listed(event.path)
                    } else {
                        event.path
                    };
                    row.sums.distinct.add_for(event.process, path, 0);
                }
                row.charge(event, class, (1, self.thread.waited), 0, ns);
            }
        }
    }

    /// Charges the use of a file to its open. Without the time of its close, its class is unknown.
    #[inline]
    fn end_open(&mut self, slot: usize, closed_ns: Option<u64>) {
        let (Some(open), Some(cursor)) = (&self.opens[slot], &self.cursors[slot]) else {
            return;
        };
        let class = closed_ns.map_or(Class::Other, |_| open.class_at_close());
        let mut ns = open.metadata_ns;
        match open.first_transfer {
            Some(held) if class == Class::TinyOpen => {
                let classes = &mut self.rows[open.opener].sums.classes;
                classes[Class::TinyTransfer as usize].add(
                    1,
                    held.bytes,
                    held.duration_ns,
                    open.waited,
                );
                let own = &mut self.rows[held.row].sums;
                own.classes[Class::Held as usize].add(1, held.bytes, 0, open.waited);
                own.files.add(cursor.path, 1);
                ns = ns.saturating_add(held.duration_ns);
            }
            Some(held) => {
                let row = &mut self.rows[held.row];
                row.sums.classes[held.class as usize].add(
                    1,
                    held.bytes,
                    held.duration_ns,
                    open.waited,
                );
                row.sums.files.add(cursor.path, held.duration_ns);
                row.interval.add(0, held.duration_ns);
            }
            None => {}
        }
        let row = &mut self.rows[open.opener];
        row.sums.classes[class as usize].add(1, open.bytes, open.metadata_ns, open.waited);
        row.interval.add(closed_ns.unwrap_or(0), ns);
        row.sums.files.add(cursor.path, ns);
        self.opens[slot] = None;
    }

    /// The slot of a file's cursor, from which another file's is removed.
    #[inline(always)]
    fn slot(&mut self, path: PathId) -> usize {
        let slot = path.index() % CURSORS;
        match &self.cursors[slot] {
            Some(cursor) if cursor.path == path => return slot,
            Some(_) => self.end_open(slot, None),
            None => self.thread.used_cursors.push(slot),
        }
        self.cursors[slot] = Some(Cursor::new(path));
        slot
    }

    /// The row of an event, whose stack is charged with `duration_ns`.
    #[inline(always)]
    fn row(
        &mut self,
        shared: &Gatherer<'_>,
        event: &Event,
        call: CallId,
        duration_ns: u64,
    ) -> usize {
        let duration_ns = self
            .thread
            .waited
            .of(duration_ns)
            .saturating_add(AROUND_A_CALL_NS);
        let shortcut = event
            .stack
            .and_then(|it| self.shortcuts[it.index()].as_mut());
        let number = match shortcut {
            Some(shortcut)
                if shortcut.call == call && shortcut.waiting_at == self.thread.waiting_at =>
            {
                shortcut.duration_ns = shortcut.duration_ns.saturating_add(duration_ns);
                shortcut.row as usize
            }
            _ => match (event.stack, self.last_stackless) {
                (None, Some((path, last, row))) if (path, last) == (event.path, call) => row,
                _ => self.find_row(shared, event, call, duration_ns),
            },
        };
        let row = &mut self.rows[number];
        if !row.is_active {
            (row.is_active, row.interval) = (true, BusyInterval::at(event.start_ns));
            self.thread.active_rows.push(number);
        }
        number
    }

    fn find_row(&mut self, shared: &Gatherer<'_>, event: &Event, call: CallId, ns: u64) -> usize {
        let waiting_at = self.thread.waiting_at;
        let position = shared
            .places
            .position(event.stack, event.stack.and(waiting_at));
        let place = shared.places.place(position, event.path);
        let key = Key { place, call };
        let row = *self.row_numbers.entry(key).or_insert_with(|| {
            self.rows.push(Row::new(key));
            self.rows.len() as u32 - 1
        });
        if event.stack.is_none() {
            self.last_stackless = Some((event.path, call, row as usize));
        }
        let shortcut = Shortcut {
            call,
            waiting_at,
            position,
            row,
            duration_ns: ns,
        };
        if let Some(stack) = event.stack
            && let Some(old) = self.shortcuts[stack.index()].replace(shortcut)
        {
            let sums = &mut self.rows[old.row as usize].sums;
            sums.add_stack(old.position, old.duration_ns);
        }
        row as usize
    }

    fn end_thread(&mut self, shared: &Gatherer<'_>) {
        while let Some(slot) = self.thread.used_cursors.pop() {
            self.end_open(slot, None);
            self.cursors[slot] = None;
        }
        let thread = &mut self.thread;
        for number in thread.active_rows.drain(..) {
            let row = &mut self.rows[number];
            row.is_active = false;
            row.end_path();
            row.sums.add_process(thread.process);
            row.sums.is_sampled |= self.weight > 1;
            row.sums
                .timeline
                .add(shared.scale, row.interval.repeated(self.weight));
            (shared.ranges).offer(&std::mem::take(&mut row.range), &mut self.ranges);
            let call = shared.calls[row.key.call.index()];
            if matches!(call.op, Op::Read | Op::Write) && !call.is_collective {
                thread
                    .throughput
                    .add_place(row.interval.busy_ns, row.key, row.path);
            }
        }
        if thread.interval.busy_ns > 0 {
            (self.timeline).add(
                shared.scale,
                std::mem::take(&mut thread.interval).repeated(self.weight),
            );
        }
        let throughput = std::mem::take(&mut thread.throughput);
        if let Some(rank) = thread.rank.take() {
            shared.add_throughput(rank, &throughput);
        }
    }
}
