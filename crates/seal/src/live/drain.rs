//! One pass over a live spool.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use wakeline_shard::{Clock, Decoder, Note, ProcessKey, Record, Slot, Unseen};

use super::rings::Rings;
use crate::binaries::module_of;
use crate::build::{Builder, Ending, Sealed};
use crate::programs::{Obstacle, locate};
use crate::spool::{Records, Segment, SegmentInfo};
use crate::timeline::Anchor;
use crate::tree::{Change, Fact, is_alive};

/// How long finished segments may wait while the spool has room. Waiting makes larger blocks.
pub const PASS_INTERVAL: Duration = Duration::from_millis(100);

/// Slots are freed at least this often within a pass.
const BYTES_PER_CHECKPOINT: usize = 4 << 20;

/// How far a segment has been searched for binaries.
#[derive(Clone, Copy, Default)]
struct Peeked {
    number: u64,
    end: usize,
    pid: Option<u32>,
}

pub struct Drain {
    builder: Builder<BufWriter<File>>,
    clock: Clock,
    origin: Anchor,
    peeked: FxHashMap<Slot, Peeked>,
    buffer: Segment,
    last_pass: Instant,
    rings: Rings,
    /// After a failure to write, everything stays in the spool for recovery.
    failure: Option<io::Error>,
}

impl Drain {
    pub fn new(
        builder: Builder<BufWriter<File>>,
        clock: Clock,
        origin: Anchor,
        records: &Records,
    ) -> Self {
        let drain = Self {
            builder,
            clock,
            origin,
            peeked: FxHashMap::default(),
            buffer: Segment::default(),
            last_pass: Instant::now(),
            rings: Rings::new(),
            failure: None,
        };
        drain.publish_rate(records);
        drain
    }

    fn publish_rate(&self, records: &Records) {
        let rate = Anchor::now(self.clock).rate_since(self.origin);
        records
            .header()
            .tick_ns
            .store(rate.to_bits(), Ordering::Relaxed);
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) {
        if self.failure.is_none() {
            self.failure = work(self).err();
        }
    }

    pub fn now_ns(&mut self) -> u64 {
        self.builder.anchor(Anchor::now(self.clock))
    }

    /// Gets hold of a program that is about to run, and says what would keep the recorder out.
    pub fn expect(&mut self, program: &Path) -> Option<Obstacle> {
        self.builder.binaries.expect(program);
        self.builder.programs.obstacle(program)
    }

    /// Takes the launcher's word for something, and makes that survive a crash.
    pub fn learn(&mut self, ns: u64, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            self.builder.tree.learn(Fact {
                by: None,
                ns,
                change,
            });
        }
        self.attempt(|drain| drain.builder.checkpoint());
    }

    /// Does whatever is due.
    pub fn tend(&mut self, records: &Records) {
        let segments = records.segments();
        segments.iter().for_each(|info| self.peek(records, info));
        if self.last_pass.elapsed() >= PASS_INTERVAL || records.is_filling(&segments) {
            self.pass(records, segments);
        }
        if self.rings.is_due() {
            self.note_rings(records);
        }
    }

    /// The processes that have a segment in the spool.
    fn writers(&mut self, records: &Records) -> Vec<ProcessKey> {
        let mut writers = Vec::new();
        for info in records.segments() {
            // Every segment starts with its context.
            records.copy(&info, 0..64, &mut self.buffer);
            if let Ok(Some(Record::Context(context))) = Decoder::new(&self.buffer.records).record()
            {
                writers.push(context.process);
            }
        }
        writers.sort_unstable();
        writers.dedup();
        writers
    }

    fn note_rings(&mut self, records: &Records) {
        let writers = self.writers(records);
        for process in self.rings.search(writers) {
            let ns = self.builder.anchor(Anchor::now(self.clock));
            let by = Some(self.builder.tree.enter(process, ns).0);
            let change = Change::Unseen(Unseen::IoUring as u8);
            self.builder.tree.learn(Fact { by, ns, change });
            self.attempt(|drain| drain.builder.checkpoint());
        }
    }

    /// Gets hold of the binaries that a segment has named since it was last looked at.
    fn peek(&mut self, records: &Records, info: &SegmentInfo) {
        let peeked = self.peeked.entry(info.slot).or_default();
        if peeked.number != info.number {
            *peeked = Peeked {
                number: info.number,
                ..Peeked::default()
            };
        }
        if info.binaries_end <= peeked.end {
            return;
        }
        records.copy(info, peeked.end..info.binaries_end, &mut self.buffer);
        peeked.end = info.binaries_end;
        let mut decoder = Decoder::new(&self.buffer.records);
        while let Ok(Some(record)) = decoder.record() {
            match record {
                Record::Context(context) => peeked.pid = Some(context.process.pid),
                Record::Module(module) => {
                    self.builder.binaries.pin(&module_of(&module), peeked.pid)
                }
                Record::Note(_, Note::Launched(launch)) => {
                    let program = locate(launch.program, launch.search_path);
                    self.builder.binaries.expect(&program);
                    self.builder.programs.obstacle(&program);
                }
                _ => {}
            }
        }
    }

    /// Seals and frees the segments that nobody will append to again.
    fn pass(&mut self, records: &Records, mut segments: Vec<SegmentInfo>) {
        self.last_pass = Instant::now();
        self.publish_rate(records);
        let mut last_lease = None;
        segments.retain(|info| {
            if !info.closed && last_lease.is_none_or(|(lease, _)| lease != info.lease) {
                last_lease = Some((info.lease, records.may_write(info.lease)));
            }
            info.closed || last_lease.is_some_and(|(_, may_write)| !may_write)
        });
        if !segments.is_empty() {
            self.attempt(|drain| drain.seal(records, &segments));
        }
    }

    fn add(&mut self, records: &Records, info: &SegmentInfo) -> io::Result<usize> {
        records.copy(info, 0..usize::MAX, &mut self.buffer);
        self.builder.add_segment(&self.buffer)?;
        Ok(self.buffer.records.len())
    }

    fn seal(&mut self, records: &Records, segments: &[SegmentInfo]) -> io::Result<()> {
        self.builder.anchor(Anchor::now(self.clock));
        let (mut first, mut bytes) = (0, 0);
        for (index, info) in segments.iter().enumerate() {
            bytes += self.add(records, info)?;
            if bytes >= BYTES_PER_CHECKPOINT || index + 1 == segments.len() {
                self.builder.checkpoint()?;
                records.release(&segments[first..=index]);
                (first, bytes) = (index + 1, 0);
            }
        }
        Ok(())
    }

    /// A process holds no lease while it is in `exec` or runs an untraceable program, so the pids
    /// in the tree are looked up too.
    pub fn survivors(&mut self, records: &Records) -> Vec<u32> {
        let leases = || records.header().last_lease.load(Ordering::Acquire);
        let (leases_before, had_recorders) = (leases(), records.has_recorders());
        self.pass(records, records.segments());
        let mut pids: Vec<u32> = self.builder.tree.settle(true).running().collect();
        let writers = self.writers(records).into_iter();
        pids.extend(writers.filter(|key| is_alive(*key)).map(|key| key.pid));
        pids.sort_unstable();
        pids.dedup();
        if pids.is_empty() && (had_recorders || leases() != leases_before) {
            pids.push(0);
        }
        pids
    }

    pub fn finish(
        mut self,
        records: &Records,
        from_within: bool,
        progress: &dyn Fn(&str),
    ) -> io::Result<(Sealed, BufWriter<File>)> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        progress("sealing the log");
        let anchor = Anchor::now(self.clock);
        self.builder.anchor(anchor);
        for info in records.segments() {
            self.add(records, &info)?;
        }
        let ending = Ending {
            anchor: Some(anchor),
            same_boot: true,
            from_within,
            gaps: Vec::new(),
        };
        self.builder.finish(records.header(), ending, progress)
    }
}
