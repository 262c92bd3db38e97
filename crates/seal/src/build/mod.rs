//! Building a log from segments, in any order.

mod background;
mod calls;
mod detail;
mod events;
mod job;
mod known_stacks;
mod notes;
mod python;
mod records;
mod segment;
mod spans;
mod stacks;
pub mod status;
mod tables;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wakeline_log::{Resumed, Writer};
use wakeline_model::{Catalog, Event, Gap, Span};
use wakeline_shard::Header;

use crate::binaries::Binaries;
use crate::programs::Programs;
use crate::spool::{Manifest, Segment};
use crate::timeline::{Anchor, Timeline};
use crate::tree::{Tree, TreeChanges};
use background::Background;
use events::WaitingEvents;
use job::{Origin, Shares};
use known_stacks::KnownStacks;
use python::PythonFiles;
use records::Marks;
use spans::OpenSpans;
use status::Tally;
use tables::Tables;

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
    // Since the previous checkpoint:
    segments: Vec<u64>,
    anchors: Vec<Anchor>,
    tree: TreeChanges,
    // As of this one:
    tally: Tally,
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
    let state = wakeline_log::first_checkpoint(&File::open(partial_log).ok()?)?;
    let first: Checkpoint = postcard::from_bytes(&state).ok()?;
    Some(OsString::from_vec(first.spool).into())
}

/// How a run stands when its log is finished.
pub struct Ending {
    /// When it ended, if that was seen.
    pub anchor: Option<Anchor>,
    /// Whether the spool's pids can be looked up on this machine.
    pub same_boot: bool,
    /// Whether this process is one of those recorded, and so is bound to be running still.
    pub from_within: bool,
    /// Gaps that only the caller knows of.
    pub gaps: Vec<Gap>,
}

pub struct Builder<W> {
    log: Writer<W>,
    manifest: Manifest,
    timeline: Timeline,
    tables: Tables,
    known_stacks: KnownStacks,
    python_files: PythonFiles,
    pub tree: Tree,
    pub binaries: Binaries,
    pub programs: Programs,
    background: Background,
    tally: Tally,
    /// Not checkpointed: a recovered log resolves all of its own addresses.
    shares: Shares,
    origin: Origin,
    events: WaitingEvents,
    open_spans: OpenSpans,
    spans: Vec<Span>,
    /// Kept from one segment to the next for its memory.
    spare_marks: Marks,
    /// The segments and anchors that the next checkpoint will store.
    pending: Checkpoint,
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
        Ok(Self::on(log, Catalog::default(), manifest, tick_ns))
    }

    fn on(log: Writer<W>, catalog: Catalog, manifest: Manifest, tick_ns: f64) -> Self {
        Self {
            log,
            timeline: Timeline::new(manifest.origin, tick_ns),
            tree: Tree::new(manifest.host.clone(), catalog.processes.len()),
            manifest,
            tables: Tables::resumed(catalog),
            known_stacks: KnownStacks::default(),
            python_files: PythonFiles::default(),
            binaries: Binaries::default(),
            programs: Programs::default(),
            background: Background::default(),
            tally: Tally::default(),
            shares: Shares::default(),
            origin: Origin::default(),
            events: WaitingEvents::default(),
            open_spans: OpenSpans::default(),
            spans: Vec::new(),
            spare_marks: Marks::default(),
            pending: Checkpoint::default(),
        }
    }

    /// Continues a partial log, and also returns the segments that it holds already.
    pub fn resume(resumed: Resumed<W>, manifest: Manifest, tick_ns: f64) -> (Self, FxHashSet<u64>) {
        let mut builder = Self::on(resumed.writer, resumed.catalog, manifest, tick_ns);
        let mut sealed = FxHashSet::default();
        for state in resumed.earlier_states.iter().chain(&resumed.state) {
            let Ok(checkpoint) = postcard::from_bytes::<Checkpoint>(state) else {
                builder.tally.corrupt_segments += 1;
                continue;
            };
            sealed.extend(checkpoint.segments);
            checkpoint
                .anchors
                .into_iter()
                .for_each(|anchor| builder.timeline.add(anchor));
            builder.tree.replay(checkpoint.tree);
            (builder.tally, builder.background) = (checkpoint.tally, checkpoint.background);
            (builder.origin, builder.open_spans) = (checkpoint.origin, checkpoint.open_spans);
        }
        (builder, sealed)
    }

    /// Ties the clocks together, and returns that moment's time in the log.
    pub fn anchor(&mut self, anchor: Anchor) -> u64 {
        self.timeline.add(anchor);
        self.pending.anchors.push(anchor);
        self.timeline.ns(anchor.ticks)
    }

    pub fn add_segment(&mut self, segment: &Segment) -> io::Result<()> {
        self.pending.segments.push(segment.number);
        self.decode(segment)
    }

    #[inline(never)]
    fn push(&mut self, event: Event) -> io::Result<()> {
        self.push_in_place(&event)
    }

    /// For the usual calls. Once this is inlined, the event never leaves the registers.
    #[inline(always)]
    fn push_in_place(&mut self, event: &Event) -> io::Result<()> {
        match self.events.push(event) {
            true => self.flush(),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn flush(&mut self) -> io::Result<()> {
        self.tables.flush(&mut self.log)?;
        self.log.put_processes(&self.tree.unwritten())?;
        self.tally.events += self.events.write(&mut self.log)?;
        self.flush_records()
    }

    /// Afterwards, recovery no longer needs the segments added so far.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        self.flush()?;
        let checkpoint = Checkpoint {
            tree: self.tree.take_changes(),
            tally: self.tally.clone(),
            background: self.background.clone(),
            origin: self.origin,
            open_spans: self.open_spans.clone(),
            ..std::mem::take(&mut self.pending)
        };
        checkpoint.write(&mut self.log)
    }

    /// Adds symbols, the process tree and the gaps, and seals the log.
    pub fn finish(
        mut self,
        spool: &Header,
        ending: Ending,
        progress: &dyn Fn(&str),
    ) -> io::Result<(Sealed, W)> {
        for event in std::mem::take(&mut self.background).into_unfinished() {
            self.push(event)?;
        }
        for span in std::mem::take(&mut self.open_spans).into_unfinished() {
            self.push_span(span)?;
        }
        self.flush()?;

        progress("finding source lines");
        let mut wanted = self.tables.wanted();
        if ending.anchor.is_some() {
            self.shares.retain_own(&mut wanted);
        }
        let resolved = self.binaries.resolve(wanted);
        self.log.add_symbols(&resolved.symbols)?;

        let mut gaps = ending.gaps;
        let accounting = self.tally.accounting(spool, &mut gaps);
        let family = self.tree.settle(ending.same_boot);
        let own_pid = ending.from_within.then(std::process::id);
        gaps.extend(family.gaps(ending.anchor.is_some(), own_pid));
        gaps.extend(
            self.tally
                .gaps()
                .chain(status::symbols_gap(&resolved.unavailable)),
        );
        self.log.put_processes(&family.processes())?;

        let mut run = self.manifest.run();
        run.duration_ns = ending.anchor.map(|anchor| self.timeline.ns(anchor.ticks));
        run.ranks = family.ranks();
        let alignment = self
            .origin
            .alignment(run.start_unix_ns, self.manifest.wall_error_ns);
        run.clock = run.ranks.map(|_| alignment);
        self.log.write_run(&run)?;
        self.log.write_status(&accounting, &gaps)?;
        let sealed = Sealed {
            events: self.tally.events,
            gaps,
            has_ranks: run.ranks.is_some(),
        };
        Ok((sealed, self.log.finish()?))
    }
}
