//! Emptying a live spool: into the log where that keeps up, and into the overflow where not.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use wakeline_sampler::Sampler;
use wakeline_spool_format::{Clock, Header, KnownRings, ProcessKey, SIZE_CLASSES, Unseen};

use super::log_file::LogFile;
use super::rings::Rings;
use super::watch::Watch;
use crate::assemble::{BYTES_PER_THREAD, Builder, Ending, Sealed, in_rounds, most_threads};
use crate::programs::Obstacle;
use crate::spool::{Overflow, Records, Segment, SegmentInfo};
use crate::timeline::Anchor;
use crate::tree::{Change, Fact};

/// How long finished segments may wait while the spool has room. Waiting makes larger blocks.
const PASS_INTERVAL: Duration = Duration::from_millis(100);

/// So much makes full blocks and waits no longer. Its slots and the memory of its copies are then used
/// again, where fresh pages would each take a fault.
const PASS_BYTES: usize = 2 << 20;

/// For each segment in the spool, so much time passes between looks at them all, and between
/// searches for writers that are gone. That keeps the cost linear in the number of processes.
const LOOK_PAUSE: Duration = Duration::from_micros(4);
const SEARCH_PAUSE: Duration = Duration::from_micros(40);

/// How long recorders are left to wait while every slot belongs to a thread that is alive.
const VAIN_WAIT: Duration = Duration::from_secs(1);

/// The scheduler's readings are written this often, or after a sixteenth of the run so far.
const READINGS_INTERVAL: Duration = Duration::from_secs(2);

/// Moving this much to the overflow takes about as long as a round of sealing.
const OVERFLOW_BYTES_PER_PASS: usize = 32 << 20;

pub struct Drain {
    builder: Builder<LogFile>,
    clock: Clock,
    origin: Anchor,
    watch: Watch,
    rings: Rings,
    sampler: Option<Sampler<ProcessKey>>,
    last_readings: Instant,
    overflow: Option<Overflow>,
    /// Sealed, but their slots are not free until the log has their checkpoint.
    uncommitted: Vec<SegmentInfo>,
    /// The memory of earlier copies of large segments.
    buffers: Vec<Vec<u8>>,
    last_search: Instant,
    /// `None` if open segments are sealed only on demand.
    last_flush: Option<Instant>,
    /// Since when recorders have wanted a slot while there was none to free.
    starved_since: Option<Instant>,
    /// After a failure that no retry repairs, everything stays in the spool for recovery.
    failure: Option<io::Error>,
}

/// Whether these segments take one in `parts` of the slots of any size.
fn fill(records: &Records, segments: &[SegmentInfo], parts: usize) -> bool {
    let (geometry, mut taken) = (records.geometry(), [0; SIZE_CLASSES.len()]);
    (segments.iter()).for_each(|segment| taken[geometry.class_of(segment.slot)] += 1);
    (0..taken.len()).any(|class| parts * taken[class] > geometry.class_slots(class).len())
}

/// How many of the first segments come to `bytes`.
fn first_of(segments: &[SegmentInfo], bytes: usize) -> usize {
    let mut sum = 0;
    let fits = |info: &&SegmentInfo| {
        let had_room = sum < bytes;
        sum += info.bytes;
        had_room
    };
    segments.iter().take_while(fits).count()
}

impl Drain {
    pub fn new(
        builder: Builder<LogFile>,
        origin: Anchor,
        records: &Records,
        overflow: Option<Overflow>,
        flushes: bool,
        samples: bool,
    ) -> Self {
        let drain = Self {
            builder,
            clock: records.clock(),
            origin,
            watch: Watch::new(),
            rings: Rings::new(),
            sampler: samples.then(Sampler::default),
            last_readings: Instant::now(),
            overflow,
            uncommitted: Vec::new(),
            buffers: Vec::new(),
            last_search: Instant::now(),
            last_flush: flushes.then(Instant::now),
            starved_since: None,
            failure: None,
        };
        drain.publish_rate(records);
        drain
    }

    fn publish_rate(&self, records: &Records) {
        let rate = Anchor::now(self.clock).rate_since(self.origin);
        (records.header().tick_ns).store(rate.to_bits(), Ordering::Relaxed);
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) {
        if self.failure.is_none() {
            self.failure = work(self).err();
        }
    }

    pub fn now_ns(&mut self) -> u64 {
        self.ns_at(Anchor::now(self.clock))
    }

    pub fn ns_at(&mut self, moment: Anchor) -> u64 {
        self.builder.anchor(moment)
    }

    /// Gets hold of a program that is about to run, and says what would keep the recorder out.
    pub fn expect(&mut self, program: &Path) -> Option<Obstacle> {
        self.builder.shared().binaries.expect(program);
        self.builder.shared().programs.obstacle(program)
    }

    /// Takes the launcher's word for something, and makes that survive a crash.
    pub fn learn(&mut self, ns: u64, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            let by = None;
            self.builder.shared().tree.learn(Fact { by, ns, change });
        }
        self.attempt(|drain| drain.builder.checkpoint());
    }

    pub fn command_wrote(&mut self, bytes: u64) {
        self.builder.shared().byte_audit.written_by_command = bytes;
    }

    /// Does whatever is due. Gives the least time to leave before the next look, or `None` if
    /// there is more to do at once.
    pub fn poll(&mut self, records: &Records) -> Option<Duration> {
        let is_wanted = records.requests().take_want();
        let segments = self.look(records);
        self.read_threads(&segments);
        let count = segments.len() as u32;
        let mut finished = Vec::from_iter(segments.iter().filter(|info| info.closed).copied());
        let is_due = self.last_search.elapsed() >= PASS_INTERVAL.max(SEARCH_PAUSE * count);
        let is_starved = is_wanted && finished.is_empty();
        if is_due || is_starved {
            finished.extend(self.abandoned(records, &segments, is_starved));
        }
        match is_starved && finished.is_empty() && self.uncommitted.is_empty() {
            true if self
                .starved_since
                .get_or_insert_with(Instant::now)
                .elapsed()
                >= VAIN_WAIT =>
            {
                records.turn_away();
                self.starved_since = None;
            }
            false if !finished.is_empty() => self.starved_since = None,
            _ => {}
        }

        let has_overflown = self.overflow.as_ref().is_some_and(|it| !it.is_empty());
        let is_plenty = finished.iter().map(|info| info.bytes).sum::<usize>() >= PASS_BYTES
            || fill(records, &finished, 4);
        let is_behind = (is_due || is_wanted || has_overflown || is_plenty)
            && self.pass(records, finished, is_wanted);
        if (self.last_flush).is_some_and(|last| last.elapsed() >= Header::FLUSH_INTERVAL) {
            self.flush_open(records);
        }
        records.requests().serve_flushes(|| self.flush(records));
        if self.rings.is_due() {
            self.note_rings(&segments, &records.header().known_rings);
        }
        (!is_behind).then(|| (LOOK_PAUSE * count).min(PASS_INTERVAL))
    }

    /// The most time to leave before the next look.
    pub fn patience(&self) -> Duration {
        (self.sampler.as_ref()).map_or(PASS_INTERVAL, |it| it.pause().min(PASS_INTERVAL))
    }

    /// Asks the scheduler about the segments' processes, if that is due.
    fn read_threads(&mut self, segments: &[SegmentInfo]) {
        let Some(sampler) = self.sampler.as_mut().filter(|it| it.pause().is_zero()) else {
            return;
        };
        let now_ns = Anchor::now(self.clock).ns_since(self.origin);
        self.watch.processes.refresh();
        let find = |key| Some((self.watch.processes.find(key)?, key.pid));
        sampler.read(&writers(segments), find, now_ns, |process, reading| {
            self.builder.add_reading(process, &reading);
        });
        if self.last_readings.elapsed() >= READINGS_INTERVAL.max(Duration::from_nanos(now_ns / 16))
        {
            self.last_readings = Instant::now();
            self.attempt(|drain| drain.builder.pack_readings());
            self.attempt(|drain| drain.builder.checkpoint());
        }
    }

    /// The segments that are still to be sealed.
    fn look(&mut self, records: &Records) -> Vec<SegmentInfo> {
        let mut segments = records.segments();
        segments.retain(|info| {
            self.watch.peek(records, info, self.builder.shared());
            !self.watch.progress(info).is_sealed
        });
        segments
    }

    fn abandoned(
        &mut self,
        records: &Records,
        segments: &[SegmentInfo],
        is_thorough: bool,
    ) -> Vec<SegmentInfo> {
        self.last_search = Instant::now();
        self.publish_rate(records);
        let mut abandoned = self.watch.abandoned(segments, is_thorough);
        // Their writers may have said more since the segments were listed.
        abandoned.retain_mut(|info| {
            *info = records.describe(info.slot);
            self.watch.peek(records, info, self.builder.shared());
            !self.watch.is_shared(info)
        });
        abandoned
    }

    fn note_rings(&mut self, segments: &[SegmentInfo], known: &KnownRings) {
        self.watch.processes.refresh();
        for process in self
            .rings
            .search(writers(segments), &self.watch.processes, known)
        {
            let ns = self.now_ns();
            let tree = &mut self.builder.shared().tree;
            let by = Some(tree.enter(process, ns).0);
            let change = Change::Unseen(Unseen::IoUring as u8);
            tree.learn(Fact { by, ns, change });
            self.attempt(|drain| drain.builder.checkpoint());
        }
    }

    /// Frees the slots of sealed segments once the log has them, and says whether it takes more.
    fn commit(&mut self, records: &Records) -> bool {
        if self.failure.is_some() || self.builder.output().commit().is_err() {
            return false;
        }
        if !self.uncommitted.is_empty() {
            records.release(&std::mem::take(&mut self.uncommitted));
        }
        self.overflow.iter_mut().for_each(Overflow::shrink);
        true
    }

    fn copy(&mut self, records: &Records, info: &SegmentInfo) -> Option<Segment> {
        let memory = self.buffers.pop_if(|_| info.bytes > SIZE_CLASSES[1]);
        records.copy(info, 0..usize::MAX, memory.unwrap_or_default())
    }

    /// Does one round of sealing, and says whether that left any of the work that can be done now.
    fn pass(&mut self, records: &Records, mut finished: Vec<SegmentInfo>, is_wanted: bool) -> bool {
        finished.sort_unstable_by_key(SegmentInfo::order);
        let can_seal = self.commit(records);
        let round = usize::from(can_seal) * most_threads() * BYTES_PER_THREAD;
        let (now, later) = finished.split_at(first_of(&finished, round));
        if is_wanted || fill(records, later, 2) {
            self.overflow(records, &later[..first_of(later, OVERFLOW_BYTES_PER_PASS)]);
        }
        let has_overflown = self.overflow.as_ref().is_some_and(|it| !it.is_empty());
        if !can_seal || now.is_empty() && !has_overflown {
            return false;
        }
        self.attempt(|drain| {
            match now {
                [] => drain.add_overflown()?,
                now => drain.add(records, now, true)?,
            }
            drain.builder.checkpoint()
        });
        now.iter()
            .for_each(|info| self.watch.progress(info).is_sealed = true);
        self.uncommitted.extend(now);
        self.commit(records) && (has_overflown || !later.is_empty())
    }

    /// Moves as many of the segments to the overflow as it takes.
    fn overflow(&mut self, records: &Records, segments: &[SegmentInfo]) {
        let Some(overflow) = self.overflow.as_mut().filter(|it| it.has_room()) else {
            return;
        };
        let mut memory = Vec::new();
        for info in segments {
            let copy = records.copy(info, 0..usize::MAX, memory);
            let Some(copy) = copy.filter(|copy| overflow.push(copy).is_ok()) else {
                return;
            };
            records.release(&[*info]);
            memory = copy.records;
        }
    }

    fn add_round(&mut self, round: Vec<Segment>) -> io::Result<()> {
        // After the copies were made, so that their times lie between anchors.
        self.now_ns();
        self.builder.add_segments(&round)?;
        let large = (round.into_iter()).filter(|it| it.records.capacity() > SIZE_CLASSES[1]);
        self.buffers.extend(large.map(|it| it.records));
        Ok(())
    }

    fn add(
        &mut self,
        records: &Records,
        mut infos: &[SegmentInfo],
        is_whole: bool,
    ) -> io::Result<()> {
        while !infos.is_empty() {
            let now;
            (now, infos) = infos.split_at(first_of(infos, most_threads() * BYTES_PER_THREAD));
            let copies = now.iter().filter_map(|info| self.copy(records, info));
            let round = copies.map(|copy| Segment { is_whole, ..copy }).collect();
            self.add_round(round)?;
        }
        Ok(())
    }

    /// Adds one round's worth of the overflow.
    fn add_overflown(&mut self) -> io::Result<()> {
        let (overflow, buffers) = (&mut self.overflow, &mut self.buffers);
        let mut failure = Ok(());
        let popped = std::iter::from_fn(|| {
            let popped = overflow.as_mut()?.pop(buffers.pop().unwrap_or_default());
            popped.map_err(|error| failure = Err(error)).ok()?
        });
        let mut round = in_rounds(popped).next().unwrap_or_default();
        round.reverse();
        failure.and_then(|()| self.add_round(round))
    }

    /// Seals what open segments have gained, and leaves them open.
    fn flush_open(&mut self, records: &Records) {
        self.last_flush = self.last_flush.map(|_| Instant::now());
        self.builder.note_shortages(records.header());
        if !self.commit(records) {
            return;
        }
        let mut grown = self.look(records);
        grown.retain(|info| {
            let flushed = &mut self.watch.progress(info).flushed;
            !info.closed && std::mem::replace(flushed, info.bytes) < info.bytes
        });
        grown.sort_unstable_by_key(SegmentInfo::order);
        if !grown.is_empty() {
            self.attempt(|drain| drain.add(records, &grown, false));
            self.attempt(|drain| drain.builder.checkpoint());
            self.commit(records);
        }
    }

    /// Seals every segment that is finished by now, if the log takes them.
    fn catch_up(&mut self, records: &Records) {
        let segments = self.look(records);
        let mut finished = self.abandoned(records, &segments, true);
        finished.extend(segments.iter().filter(|info| info.closed));
        finished.sort_unstable_by_key(SegmentInfo::order);
        let mut rest = finished.as_slice();
        loop {
            let now;
            (now, rest) = rest.split_at(first_of(rest, most_threads() * BYTES_PER_THREAD));
            let has_more = self.pass(records, now.to_vec(), false);
            if rest.is_empty() && !has_more {
                return;
            }
        }
    }

    /// Puts everything that has been recorded so far into the log, but for calls in progress.
    pub fn flush(&mut self, records: &Records) {
        // A segment can be closed at any moment, so the closed ones come second.
        self.flush_open(records);
        self.catch_up(records);
    }

    /// A process has no segment while it runs an untraceable program, or before it has first run,
    /// so the pids in the tree are looked up too.
    pub fn survivors(&mut self, records: &Records) -> Vec<u32> {
        let written = records.written();
        // The writers come first: what one says of its children is read only once it has ended.
        let mut alive = writers(&records.segments());
        self.watch.processes.refresh();
        alive.retain(|key| self.watch.processes.find(*key).is_some());
        self.catch_up(records);
        let processes = &mut self.watch.processes;
        processes.refresh();
        let family = self.builder.shared().tree.settle(Some(processes));
        let mut pids = Vec::from_iter(family.running().chain(alive.iter().map(|key| key.pid)));
        pids.sort_unstable();
        pids.dedup();
        // One that ended meanwhile may have left a child, and has then said so.
        if pids.is_empty() && records.written() != written {
            pids.push(0);
        }
        pids
    }

    pub fn finish(
        mut self,
        records: &Records,
        from_within: bool,
        progress: &dyn Fn(&str),
    ) -> io::Result<Sealed> {
        records.turn_away();
        self.failure.take().map_or(Ok(()), Err)?;
        progress("sealing the log");
        let (anchor, written) = (Anchor::now(self.clock), records.written());
        self.builder.anchor(anchor);
        let mut segments = self.look(records);
        segments.sort_unstable_by_key(SegmentInfo::order);
        self.builder.output().commit()?;
        self.add(records, &segments, true)?;
        while self.overflow.as_ref().is_some_and(|it| !it.is_empty()) {
            self.builder.output().commit()?;
            self.add_overflown()?;
        }
        let ending = Ending {
            anchor: Some(anchor),
            same_boot: true,
            from_within,
            written,
            gaps: Vec::new(),
        };
        let (sealed, mut log) = self.builder.finish(Some(records), ending, progress)?;
        log.commit().map(|()| sealed)
    }
}

/// The processes that these segments belong to.
fn writers(segments: &[SegmentInfo]) -> Vec<ProcessKey> {
    let mut writers = Vec::from_iter(segments.iter().map(|info| info.writer));
    writers.sort_unstable();
    writers.dedup();
    writers
}
