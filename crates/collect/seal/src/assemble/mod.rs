//! Building a log from segments, in any order.

mod accounting;
mod background;
mod calls;
mod cells;
mod events;
mod files;
mod job;
mod known_stacks;
mod left_out;
mod library_calls;
mod objects;
mod process_events;
mod runtimes;
mod samples;
mod segment;
mod segment_state;
mod span_blocks;
mod span_records;
mod spans;
mod stacks;
pub mod status;
mod stretches;
mod tables;
mod time;
mod unseen;
mod worker;

use std::borrow::Borrow;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use wakeline_model::{Catalog, Gap, ProcessId};
use wakeline_sampler::Reading;
use wakeline_spool_format::{DropCause, Header, ProcessKey, RecordKind};
use wakeline_wake::{Resumed, Writer};

use crate::binaries::Binaries;
use crate::processes::Processes;
use crate::programs::Programs;
use crate::spool::{Counts, Manifest, Records, Segment};
use crate::timeline::{Anchor, Timeline};
use crate::tree::{Tree, TreeChanges};
use background::Background;
use job::{AddressOwners, Origin};
use known_stacks::KnownStacks;
use runtimes::PythonFiles;
use spans::OpenSpans;
use status::SealedCounts;
use tables::Tables;
use time::TimeSlices;
use unseen::ByteAudit;
use worker::{Worker, Workspace};

/// A thread is given about this much of the spool at a time.
pub const BYTES_PER_THREAD: usize = 4 << 20;

/// How many threads may seal at once. Past a few, they wait for each other's definitions.
pub fn most_threads() -> usize {
    static MOST: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, |it| it.get().min(16)));
    *MOST
}

/// Groups segments so that each group but the last has at least `bytes` of records.
fn grouped<T: Borrow<Segment>>(
    mut segments: impl Iterator<Item = T>,
    bytes: usize,
) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut group, mut sum) = (Vec::new(), 0);
        while sum < bytes
            && let Some(segment) = segments.next()
        {
            sum += segment.borrow().records.len();
            group.push(segment);
        }
        (!group.is_empty()).then_some(group)
    })
}

/// Groups segments into as much as [`Builder::add_segments`] should be given at once.
pub fn in_rounds(segments: impl Iterator<Item = Segment>) -> impl Iterator<Item = Vec<Segment>> {
    grouped(segments, most_threads() * BYTES_PER_THREAD)
}

/// A finished log.
#[derive(Clone, Debug)]
pub struct Sealed {
    /// The events in it.
    pub events: u64,
    /// What it is known to lack, but for missing ranks, which readers work out.
    pub gaps: Vec<Gap>,
    /// Whether any process in it is a rank.
    pub has_ranks: bool,
}

/// What a checkpoint stores. With the log's tables, the checkpoints in order restore a [`Builder`].
#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    /// In the first checkpoint only: the spool folder.
    spool: Vec<u8>,
    /// In the second only, since it can be long. With it the log is of use without its spool.
    manifest: Option<Manifest>,
    // Since the previous checkpoint:
    segments: Vec<u64>,
    /// Segments that are still open, with how many of their bytes are sealed.
    prefixes: Vec<(u64, usize)>,
    anchors: Vec<Anchor>,
    tree: TreeChanges,
    byte_audit: ByteAudit,
    // As of this one:
    counts: SealedCounts,
    background: Background,
    origin: Origin,
    open_spans: OpenSpans,
}

impl Checkpoint {
    fn write(&self, log: &mut Writer<impl Write>) -> io::Result<()> {
        log.checkpoint(&postcard::to_stdvec(self).map_err(io::Error::other)?)
    }
}

/// The spool folder that feeds a partial log, or fed it.
pub fn spool_of(partial_log: &Path) -> Option<PathBuf> {
    let state = wakeline_wake::first_checkpoint(&File::open(partial_log).ok()?)?;
    let first: Checkpoint = postcard::from_bytes(&state).ok()?;
    Some(OsString::from_vec(first.spool).into())
}

/// The manifest that a partial log has kept.
pub fn manifest_in<W>(resumed: &Resumed<W>) -> Option<Manifest> {
    let second = resumed.earlier_states.iter().chain(&resumed.state).nth(1)?;
    postcard::from_bytes::<Checkpoint>(second).ok()?.manifest
}

/// How a run stands when its log is finished.
pub struct Ending {
    /// When it ended, if that was seen.
    pub anchor: Option<Anchor>,
    /// Whether the spool's pids can be looked up on this machine.
    pub same_boot: bool,
    /// Whether this process is one of those recorded, and so is bound to be running still.
    pub from_within: bool,
    /// What the recorders had counted before the last segments were read.
    pub written: Counts,
    /// Gaps that only the caller knows of.
    pub gaps: Vec<Gap>,
}

/// What all the segments of a log have in common.
pub struct Shared {
    tables: Tables,
    known_stacks: KnownStacks,
    python_files: PythonFiles,
    pub tree: Tree,
    pub binaries: Binaries,
    pub programs: Programs,
    background: Background,
    /// Not checkpointed: a recovered log resolves all of its own addresses.
    shares: AddressOwners,
    origin: Origin,
    open_spans: OpenSpans,
    /// Since the previous checkpoint.
    pub byte_audit: ByteAudit,
}

pub struct Builder<W> {
    log: Writer<W>,
    manifest: Manifest,
    timeline: Timeline,
    shared: Mutex<Shared>,
    /// One for each thread that the load has needed so far.
    workspaces: Vec<Workspace>,
    counts: SealedCounts,
    /// Up to the previous checkpoint.
    byte_audit: ByteAudit,
    /// How many bytes are sealed of each segment that is sealed in part.
    prefixes: FxHashMap<u64, usize>,
    /// The segments and anchors that the next checkpoint will store.
    pending: Checkpoint,
    /// The scheduler's readings that the log lacks. Recovery does without them.
    readings: TimeSlices,
}

fn unshared(shared: &mut Mutex<Shared>) -> &mut Shared {
    shared.get_mut().unwrap_or_else(PoisonError::into_inner)
}

impl<W: Write> Builder<W> {
    pub fn new(out: W, spool: &Path, manifest: Manifest, tick_ns: f64) -> io::Result<Self> {
        let mut log = Writer::create(out)?;
        let first = Checkpoint {
            spool: spool.as_os_str().as_bytes().to_vec(),
            ..Checkpoint::default()
        };
        first.write(&mut log)?;
        log.write_run(&manifest.run())?;
        let mut builder = Self::on(log, Catalog::default(), manifest.clone(), tick_ns);
        builder.pending.manifest = Some(manifest);
        builder.checkpoint().map(|()| builder)
    }

    fn on(log: Writer<W>, catalog: Catalog, manifest: Manifest, tick_ns: f64) -> Self {
        let shared = Shared {
            tree: Tree::new(&manifest, catalog.processes.len()),
            tables: Tables::resumed(catalog, manifest.boot == Manifest::current_boot()),
            known_stacks: KnownStacks::default(),
            python_files: PythonFiles::default(),
            binaries: Binaries::new(),
            programs: Programs::default(),
            background: Background::default(),
            shares: AddressOwners::default(),
            origin: Origin::default(),
            open_spans: OpenSpans::default(),
            byte_audit: ByteAudit::default(),
        };
        Self {
            log,
            timeline: Timeline::new(manifest.origin, tick_ns),
            manifest,
            shared: Mutex::new(shared),
            workspaces: Vec::new(),
            counts: SealedCounts::default(),
            byte_audit: ByteAudit::default(),
            prefixes: FxHashMap::default(),
            pending: Checkpoint::default(),
            readings: TimeSlices::default(),
        }
    }

    /// Continues a partial log, and also returns the segments that it holds whole already.
    pub fn resume(resumed: Resumed<W>, manifest: Manifest, tick_ns: f64) -> (Self, FxHashSet<u64>) {
        let mut builder = Self::on(resumed.writer, resumed.catalog, manifest, tick_ns);
        let mut sealed = FxHashSet::default();
        for state in resumed.earlier_states.iter().chain(&resumed.state) {
            let Ok(checkpoint) = postcard::from_bytes::<Checkpoint>(state) else {
                builder.counts.corrupt_segments += 1;
                continue;
            };
            sealed.extend(checkpoint.segments);
            builder.prefixes.extend(checkpoint.prefixes);
            (checkpoint.anchors.into_iter()).for_each(|anchor| builder.timeline.add(anchor));
            builder.counts = checkpoint.counts;
            builder.byte_audit.add(checkpoint.byte_audit);
            let shared = builder.shared();
            shared.tree.replay(checkpoint.tree);
            shared.background = checkpoint.background;
            (shared.origin, shared.open_spans) = (checkpoint.origin, checkpoint.open_spans);
        }
        (builder, sealed)
    }

    pub fn shared(&mut self) -> &mut Shared {
        unshared(&mut self.shared)
    }

    pub fn output(&mut self) -> &mut W {
        self.log.get_mut()
    }

    /// Ties the clocks together, and returns that moment's time in the log.
    pub fn anchor(&mut self, anchor: Anchor) -> u64 {
        self.timeline.add(anchor);
        self.pending.anchors.push(anchor);
        self.timeline.ns(anchor.ticks)
    }

    /// Copies what the recorders have dropped and waited, for the next checkpoint.
    pub fn note_shortages(&mut self, spool: &Header) {
        let of_kind = |kind| DropCause::ALL.map(|it| spool.drops(kind, it).load(Ordering::Relaxed));
        self.counts.drops = RecordKind::ALL.map(of_kind);
        self.counts.waited_ns = spool.waited_ns.load(Ordering::Relaxed);
    }

    fn provide_workspaces(&mut self, count: usize) -> io::Result<()> {
        while self.workspaces.len() < count {
            let space = wakeline_spool_format::span_space(self.manifest.nonce());
            self.workspaces.push(Workspace::new(space)?);
        }
        Ok(())
    }

    /// Seals segments on as many threads as their size calls for and can be had, the caller's among
    /// them.
    pub fn add_segments(&mut self, segments: &[Segment]) -> io::Result<()> {
        let batches = Vec::from_iter(grouped(segments.iter(), BYTES_PER_THREAD));
        self.provide_workspaces(batches.len())?;
        let (shared, timeline, prefixes) = (&self.shared, &self.timeline, &self.prefixes);
        let queue = Mutex::new(batches.iter().zip(&mut self.workspaces));
        let work = || -> io::Result<_> {
            let (mut counts, mut reached) = (SealedCounts::default(), Vec::new());
            while let Some((batch, workspace)) = queue.lock().ok().and_then(|mut it| it.next()) {
                let mut worker = Worker::new(shared, timeline, workspace);
                for &segment in batch {
                    let sealed = prefixes.get(&segment.number).copied().unwrap_or(0);
                    reached.push((segment, worker.decode(segment, sealed)?));
                }
                counts.add(worker.finish()?);
            }
            Ok((counts, reached))
        };
        let results = std::thread::scope(|scope| {
            let start = |_| crate::sealing_thread().spawn_scoped(scope, work).ok();
            let threads: Vec<_> = (1..batches.len().min(most_threads()))
                .map_while(start)
                .collect();
            let mut results = vec![work()];
            let failed = |_| Err(io::Error::other("a thread of the sealer failed"));
            results.extend((threads.into_iter()).map(|it| it.join().unwrap_or_else(failed)));
            results
        });
        for result in results {
            let (counts, reached) = result?;
            self.counts.add(counts);
            for (segment, bytes) in reached {
                if segment.is_whole {
                    self.counts.segments += 1;
                    self.prefixes.remove(&segment.number);
                    self.pending.segments.push(segment.number);
                } else {
                    self.prefixes.insert(segment.number, bytes);
                    self.pending.prefixes.push((segment.number, bytes));
                }
            }
        }
        self.flush()
    }

    /// Takes in what the scheduler says of a thread.
    pub fn add_reading(&mut self, process: ProcessKey, reading: &Reading) {
        let process = self.shared().tree.enter(process, reading.during.end);
        self.readings.add_reading(process, reading);
    }

    /// Has the readings so far written with the next checkpoint.
    pub fn pack_readings(&mut self) -> io::Result<()> {
        self.provide_workspaces(1)?;
        self.readings.pack(&mut self.workspaces[0].packer)
    }

    /// Writes the workers' blocks, after the entries that they point at.
    fn flush(&mut self) -> io::Result<()> {
        let shared = unshared(&mut self.shared);
        shared.tables.flush(&mut self.log)?;
        self.log.put_processes(&shared.tree.unwritten())?;
        (self.workspaces.iter_mut()).try_for_each(|it| self.log.write_packed(&mut it.packer))
    }

    /// Afterwards, recovery no longer needs the segments added so far.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        self.flush()?;
        let shared = unshared(&mut self.shared);
        let checkpoint = Checkpoint {
            tree: shared.tree.take_changes(),
            byte_audit: std::mem::take(&mut shared.byte_audit),
            counts: self.counts.clone(),
            background: shared.background.clone(),
            origin: shared.origin,
            open_spans: shared.open_spans.clone(),
            ..std::mem::take(&mut self.pending)
        };
        let written = checkpoint.write(&mut self.log);
        self.byte_audit.add(checkpoint.byte_audit);
        written
    }

    /// Adds the requests and spans whose ends never came.
    fn add_unfinished(&mut self) -> io::Result<()> {
        self.provide_workspaces(1)?;
        let background = std::mem::take(&mut self.shared().background);
        let spans = std::mem::take(&mut self.shared().open_spans);
        let mut worker = Worker::new(&self.shared, &self.timeline, &mut self.workspaces[0]);
        let (mut calls, mut requests) = background.into_unfinished();
        calls.try_for_each(|event| worker.push_library_call(event))?;
        requests.try_for_each(|event| worker.push(event))?;
        (spans.into_unfinished()).try_for_each(|span| worker.push_span(&span))?;
        self.counts.add(worker.finish()?);
        self.flush()
    }

    /// Adds symbols, the process tree and the gaps, and seals the log.
    pub fn finish(
        mut self,
        spool: Option<&Records>,
        ending: Ending,
        progress: &dyn Fn(&str),
    ) -> io::Result<(Sealed, W)> {
        // However short it was, a command has a slice, which tells its log from one without any.
        if !ending.from_within && !self.shared().tree.is_empty() {
            self.readings.add_nothing(ProcessId(0));
        }
        self.pack_readings()?;
        self.add_unfinished()?;
        self.workspaces.clear();
        spool.inspect(|spool| self.note_shortages(spool.header()));
        let shared = unshared(&mut self.shared);

        progress("finding source lines");
        let mut wanted = shared.tables.wanted();
        if ending.anchor.is_some() {
            shared.shares.retain_own(&mut wanted);
        }
        let resolved = shared.binaries.resolve(wanted);
        self.log.add_symbols(&resolved.symbols)?;
        self.log.add_symbols(&shared.tables.in_cells())?;

        let mut gaps = ending.gaps;
        let family = (shared.tree).settle(ending.same_boot.then(Processes::new).as_ref());
        // Counted after the look, so it shows whatever those that were gone by then did last.
        let written = spool.map_or([self.counts.records; 2], |it| {
            [ending.written, it.written()]
        });
        let has_gone_on = written[0] != written[1];
        let is_live = has_gone_on || family.running().next().is_some();
        let accounting = accounting::reconcile(&self.counts, written, is_live, &mut gaps);
        let own_pid = ending.from_within.then(std::process::id);
        let has_strangers = has_gone_on && !ending.from_within;
        gaps.extend(family.gaps(ending.anchor.is_some(), own_pid, has_strangers));
        self.byte_audit.add(std::mem::take(&mut shared.byte_audit));
        // The first two kinds are calls and process events.
        let is_whole = spool.is_some()
            && self.counts.corrupt_segments == 0
            && (accounting.iter().take(2)).all(|kind| kind.recorded == kind.attempted());
        let complete_ns = match ending.anchor {
            Some(anchor) if is_whole => self.timeline.ns(anchor.ticks),
            None if is_whole && !has_gone_on => u64::MAX,
            _ => 0,
        };
        let (unseen, retractions) =
            self.byte_audit
                .settle(&family, complete_ns, &mut shared.tables);
        shared.tables.flush(&mut self.log)?;
        self.log.retract_offsets(&retractions)?;
        gaps.extend(unseen);
        gaps.extend(self.counts.gaps());
        gaps.extend(status::symbols_gap(&resolved.unavailable));
        self.log.put_processes(&family.processes())?;

        let mut run = self.manifest.run();
        // The time in which the sealer only caught up is not the run's.
        let sealing_ns = ending.anchor.map(|anchor| self.timeline.ns(anchor.ticks));
        run.duration_ns = sealing_ns.map(|ns| family.end_ns().unwrap_or(ns));
        run.ranks = family.ranks();
        run.waited_ns = Some(self.counts.waited_ns);
        let alignment = (shared.origin).alignment(run.start_unix_ns, self.manifest.wall_error_ns);
        run.clock = run.ranks.map(|_| alignment);
        self.log.write_run(&run)?;
        let left_out = self.counts.left_out.rows();
        self.log.write_status(&accounting, &gaps, Some(&left_out))?;
        let sealed = Sealed {
            events: self.counts.recorded(RecordKind::Io),
            gaps,
            has_ranks: run.ranks.is_some(),
        };
        Ok((sealed, self.log.finish()?))
    }
}
