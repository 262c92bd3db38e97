//! A made-up run.

use wakeline_findings::summarize;
use wakeline_model::{
    Activity, Block, Call, CallId, Catalog, Event, FileCounters, Frame, Gap, Layer,
    LibraryCounters, Location, LocationId, Module, ModuleId, Op, PathId, Process, ProcessId,
    Source, Stack, StackId,
};
use wakeline_summary::{Filter, Finding};

pub const MS: u64 = 1_000_000;
pub const MIB: u64 = 1 << 20;

const CALLS: [(&str, Layer, Op); 21] = [
    ("pread", Layer::Posix, Op::Read),
    ("pwrite", Layer::Posix, Op::Write),
    ("write", Layer::Posix, Op::Write),
    ("open", Layer::Posix, Op::Open),
    ("close", Layer::Posix, Op::Close),
    ("stat", Layer::Posix, Op::Stat),
    ("fsync", Layer::Posix, Op::Sync),
    ("rename", Layer::Posix, Op::Rename),
    ("link", Layer::Posix, Op::Link),
    ("unlink", Layer::Posix, Op::Unlink),
    ("readdir", Layer::Posix, Op::Readdir),
    ("flock", Layer::Posix, Op::Lock),
    ("aio_write", Layer::Posix, Op::Write),
    ("MPI_File_open", Layer::MpiIo, Op::Open),
    ("MPI_File_read", Layer::MpiIo, Op::Read),
    ("MPI_File_write", Layer::MpiIo, Op::Write),
    ("MPI_File_write_all", Layer::MpiIo, Op::Write),
    ("__write", Layer::Posix, Op::Write),
    ("readv", Layer::Posix, Op::Read),
    ("__read_chk", Layer::Posix, Op::Read),
    ("dup", Layer::Posix, Op::Dup),
];

pub struct Run {
    pub catalog: Catalog,
    pub counters: Vec<FileCounters>,
    pub libraries: Vec<LibraryCounters>,
    pub activity: Vec<Activity>,
    blocks: Vec<Block>,
    events: Vec<Vec<Event>>,
}

/// Makes one thread's calls, each straight after the last.
pub struct Thread {
    pub now_ns: u64,
    pub line: u32,
    pub file: u32,
    pub events: Vec<Event>,
}

impl Thread {
    pub fn call(&mut self, name: &str, duration_ns: u64) -> &mut Event {
        let call = CALLS.iter().position(|call| call.0 == name).unwrap();
        self.events.push(Event {
            start_ns: self.now_ns,
            duration_ns: Some(duration_ns),
            call: CallId(call as u32),
            path: PathId(self.file),
            stack: Some(StackId(self.line)),
            ..Event::default()
        });
        self.now_ns = self.now_ns.saturating_add(duration_ns);
        self.events.last_mut().unwrap()
    }

    pub fn transfer(&mut self, name: &str, offset: u64, bytes: u64, ns: u64) -> &mut Event {
        let event = self.call(name, ns);
        (event.offset, event.bytes) = (Some(offset), Some(bytes));
        event
    }

    /// From the start of the file.
    pub fn in_order(&mut self, name: &str, calls: u64, bytes: u64, each_ns: u64) {
        for number in 0..calls {
            self.transfer(name, number * bytes, bytes, each_ns);
        }
    }
}

impl Run {
    /// Files `/d/0` and so on, and a stack for each line of `a.c` below 10.
    pub fn new(processes: u32) -> Self {
        let call = |(name, layer, op): (&str, _, _)| Call::new(name, layer, op);
        let location = |line| Location {
            module: Some(ModuleId(0)),
            address: 0,
            frames: vec![Frame {
                file: Some("/src/a.c".into()),
                line: Some(line),
                ..Frame::default()
            }],
        };
        let stack = |line| Stack {
            locations: vec![LocationId(line)],
            cut: false,
        };
        let mut catalog = Catalog {
            calls: CALLS.map(call).into(),
            paths: (0..2000).map(|id| format!("/d/{id}").into()).collect(),
            modules: vec![Module::default()],
            locations: (0..10).map(location).collect(),
            stacks: (0..10).map(stack).collect(),
            processes: vec![Process::default(); processes as usize],
            ..Catalog::default()
        };
        catalog.run.stacks = true;
        Self {
            catalog,
            counters: Vec::new(),
            libraries: Vec::new(),
            activity: Vec::new(),
            blocks: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn of_ranks(ranks: u32) -> Self {
        let mut run = Self::new(ranks);
        run.catalog.run.ranks = Some(ranks);
        for (rank, process) in (0..).zip(&mut run.catalog.processes) {
            process.rank = Some(rank);
        }
        run
    }

    pub fn of_one_thread(work: impl FnOnce(&mut Thread)) -> Self {
        let mut run = Self::new(1);
        run.thread(0, work);
        run
    }

    /// Adds a thread that starts with the run, at line 1 and on file 0.
    pub fn thread(&mut self, process: u32, work: impl FnOnce(&mut Thread)) {
        let mut thread = Thread {
            now_ns: 0,
            line: 1,
            file: 0,
            events: Vec::new(),
        };
        work(&mut thread);
        let (process, tid) = (ProcessId(process), self.blocks.len() as u32);
        for events in thread.events.chunks(1000) {
            let starts = || events.iter().map(|event| event.start_ns);
            self.blocks.push(Block {
                process,
                events: events.len() as u64,
                first_start_ns: starts().min().unwrap(),
                last_start_ns: starts().max().unwrap(),
            });
            let own = |event: &Event| Event {
                process,
                tid,
                ..*event
            };
            self.events.push(events.iter().map(own).collect());
        }
    }

    /// Reverses the blocks, and the events in each.
    pub fn reverse(&mut self) {
        self.blocks.reverse();
        self.events.reverse();
        self.events.iter_mut().for_each(|events| events.reverse());
    }

    pub fn findings(&self) -> Vec<Finding> {
        summarize(self, &Filter::default(), &|_| {}).findings
    }

    /// Requires exactly these rules, in order, with these savings in ms to within 3%.
    #[track_caller]
    pub fn expect(&self, expected: &[(&str, u64)]) -> Vec<Finding> {
        let findings = self.findings();
        let found = Vec::from_iter(findings.iter().map(|it| (it.rule, it.saving_ns / MS)));
        let agree =
            |(a, b): (&(&str, u64), &(&str, u64))| a.0 == b.0 && a.1.abs_diff(b.1) <= 1 + b.1 / 33;
        let all_agree = found.len() == expected.len() && found.iter().zip(expected).all(agree);
        assert!(all_agree, "found {found:?}, expected {expected:?}");
        findings
    }
}

impl Source for Run {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        events.clone_from(&self.events[index]);
        Ok(())
    }

    fn counters(&self) -> &[FileCounters] {
        &self.counters
    }

    fn library_counters(&self) -> &[LibraryCounters] {
        &self.libraries
    }

    fn activity(&self) -> &[Activity] {
        &self.activity
    }
}
