//! Turning one segment's records into events, table entries and facts about processes.

use std::io::{self, Write};

use wakeline_model::{Event, ModuleId, MpiCall, Op, PathId, ProcessId, Stack, StackId};
use wakeline_shard::{
    self as shard, Begin, Context, Corrupt, Decoder, End, Frames, Note, Outcome, Record,
};

use super::Builder;
use super::background::Completion;
use super::detail::detail_of;
use super::known_stacks::ModuleList;
use super::python::{PythonCode, PythonStack};
use super::records::{Marks, Position};
use crate::binaries::{is_recorder, module_of};
use crate::programs::locate;
use crate::spool::Segment;
use crate::tree::{Change, Fact, Image};

/// How a module's frames are treated.
enum Code {
    Recorder,
    Libc(ModuleId),
    Interpreter(ModuleId),
    Other(ModuleId),
    Python(PythonCode),
}

/// What the segment has defined so far.
#[derive(Default)]
pub(super) struct Scope<'a> {
    context: Option<Context>,
    /// Entered in the tree at the context's first record, which gives it a time.
    process: Option<ProcessId>,
    mpi_call: Option<MpiCall>,
    /// Entered in the log at first use, so that a withdrawn call leaves no trace.
    files: Vec<(&'a [u8], Option<PathId>)>,
    modules: Vec<Code>,
    module_list: ModuleList,
    stacks: Vec<StackId>,
    pub marks: Marks,
}

pub(super) enum Stop {
    Corrupt,
    Log(io::Error),
}

impl From<Corrupt> for Stop {
    fn from(_: Corrupt) -> Self {
        Self::Corrupt
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Log(error)
    }
}

#[inline(always)]
fn op_of(op: shard::Op) -> Op {
    match op {
        shard::Op::Open => Op::Open,
        shard::Op::Close => Op::Close,
        shard::Op::Read | shard::Op::Copy => Op::Read,
        shard::Op::Write => Op::Write,
        shard::Op::Seek => Op::Seek,
        shard::Op::Stat => Op::Stat,
        shard::Op::Sync => Op::Sync,
        shard::Op::Truncate => Op::Truncate,
        shard::Op::Allocate => Op::Allocate,
        shard::Op::Rename => Op::Rename,
        shard::Op::Unlink => Op::Unlink,
        shard::Op::Link => Op::Link,
        shard::Op::Mkdir => Op::Mkdir,
        shard::Op::Rmdir => Op::Rmdir,
        shard::Op::Readdir => Op::Readdir,
        shard::Op::Dup => Op::Dup,
        shard::Op::Map => Op::Map,
        shard::Op::Setattr => Op::Setattr,
        shard::Op::Lock => Op::Lock,
        shard::Op::Advise => Op::Advise,
        shard::Op::View => Op::View,
        shard::Op::Other => Op::Other,
    }
}

fn split_arguments(arguments: &[u8]) -> Vec<Vec<u8>> {
    let arguments = arguments.split_inclusive(|byte| *byte == 0);
    (arguments.map(|one| one.strip_suffix(b"\0").unwrap_or(one).to_vec())).collect()
}

impl<W: Write> Builder<W> {
    /// Takes in a segment. One that is corrupt gives what precedes the fault, and is counted.
    pub(super) fn decode(&mut self, segment: &Segment) -> io::Result<()> {
        let mut scope = Scope {
            marks: std::mem::take(&mut self.spare_marks).for_segment(segment.number),
            ..Scope::default()
        };
        match self.decode_records(&segment.records, &mut scope) {
            Ok(()) => {}
            Err(Stop::Corrupt) => self.tally.corrupt_segments += 1,
            Err(Stop::Log(error)) => return Err(error),
        }
        self.settle(&mut scope.marks)?;
        self.spare_marks = scope.marks;
        Ok(())
    }

    fn decode_records<'a>(&mut self, records: &'a [u8], scope: &mut Scope<'a>) -> Result<(), Stop> {
        let mut decoder = Decoder::new(records);
        loop {
            self.usual_calls(&mut decoder, scope)?;
            if decoder.is_at_mark() {
                self.marks(&mut decoder, scope)?;
                continue;
            }
            let before = decoder.rest();
            let Some(record) = decoder.record()? else {
                return Ok(());
            };
            let bytes = &before[..before.len() - decoder.rest().len()];
            match record {
                Record::Begin(begin) => self.call(scope, &begin, decoder.end()?)?,
                Record::End(_) | Record::Mark(_) => return Err(Stop::Corrupt),
                Record::Context(context) => {
                    (scope.context, scope.process) = (Some(context), None);
                    scope.marks.position = Position::default();
                }
                Record::Cause(cause) => {
                    scope.mpi_call = cause.map(|cause| self.tables.mpi_call(cause, op_of(cause.op)))
                }
                Record::File(path) => scope.files.push((path, None)),
                Record::Module(module) => {
                    scope.modules.push(self.module(scope, &module));
                    scope.module_list = self.known_stacks.extended(scope.module_list, bytes);
                }
                Record::PythonCode(code) => {
                    let code = self.python_files.code(&code);
                    scope.modules.push(Code::Python(code));
                    scope.module_list = self.known_stacks.extended(scope.module_list, bytes);
                }
                Record::Stack { frames, cut } => {
                    let known = self.known_stacks.get(scope.module_list, bytes);
                    let stack = known.map_or_else(|| self.stack(scope, frames, cut), Ok)?;
                    if known.is_none() {
                        self.known_stacks.insert(scope.module_list, bytes, stack);
                    }
                    scope.stacks.push(stack);
                }
                Record::Note(ticks, note) => self.note(scope, ticks, note)?,
            }
        }
    }

    /// Takes in calls for as long as they are of the kinds that [`Self::call`] only passes on.
    #[inline(never)]
    fn usual_calls(&mut self, decoder: &mut Decoder, scope: &mut Scope) -> Result<(), Stop> {
        loop {
            // Each kind has its own copy of the code, in which its absent fields cost nothing.
            if let Some((begin, ticks, outcome)) = decoder.whole_transfer() {
                let event = self.event(scope, &begin)?;
                let event = self.returned(event, ticks, &outcome);
                self.push_in_place(&event)?;
            } else if let Some((begin, ticks, outcome)) = decoder.plain_call() {
                let event = self.event(scope, &begin)?;
                let event = self.returned(event, ticks, &outcome);
                self.push_in_place(&event)?;
            } else {
                return Ok(());
            }
        }
    }

    fn module(&mut self, scope: &Scope, module: &shard::Module) -> Code {
        let module = module_of(module);
        if is_recorder(&module) {
            return Code::Recorder;
        }
        self.binaries
            .pin(&module, scope.context.map(|context| context.process.pid));
        let id = self.tables.module(&module);
        if wakeline_symbols::is_libc(&module) {
            Code::Libc(id)
        } else if wakeline_symbols::is_python_interpreter(&module) {
            Code::Interpreter(id)
        } else {
            Code::Other(id)
        }
    }

    /// Leaves out the recorder's frames, and with them libc's frames between the function that the
    /// program called and the hook that recorded it. Python frames stand in for the
    /// interpreter's own, of which only those that the innermost one called are kept.
    fn stack(&mut self, scope: &Scope, frames: Frames, cut: bool) -> Result<StackId, Corrupt> {
        let mut places = Vec::new();
        let (mut inside_call, mut past_python) = (true, false);
        for place in frames {
            let code = place
                .module
                .map(|id| scope.modules.get(id as usize).ok_or(Corrupt));
            match code.transpose()? {
                Some(Code::Recorder) if inside_call => places.clear(),
                Some(Code::Recorder) => {}
                Some(Code::Interpreter(_)) if past_python => {}
                code => {
                    inside_call &= matches!(code, None | Some(Code::Libc(_)));
                    past_python |= matches!(code, Some(Code::Python(_)));
                    places.push((code, place.address));
                }
            }
        }
        let mut python = PythonStack::default();
        let inwards = places.into_iter().rev().map(|(code, at)| match code {
            Some(Code::Python(code)) => self.tables.python_location(python.enter(code, at)),
            Some(Code::Libc(id) | Code::Interpreter(id) | Code::Other(id)) => {
                self.tables.location(Some(*id), at)
            }
            Some(Code::Recorder) | None => self.tables.location(None, at),
        });
        let mut locations: Vec<_> = inwards.collect();
        locations.reverse();
        Ok(self.tables.stack(&Stack { locations, cut }))
    }

    #[inline(always)]
    pub(super) fn author(
        &mut self,
        scope: &mut Scope,
        ns: u64,
    ) -> Result<(ProcessId, u32), Corrupt> {
        let context = scope.context.ok_or(Corrupt)?;
        let process = scope
            .process
            .get_or_insert_with(|| self.tree.enter(context.process, ns));
        Ok((*process, context.tid))
    }

    #[inline(always)]
    fn path(&mut self, scope: &mut Scope, file: u32) -> Result<PathId, Corrupt> {
        let (path, id) = scope.files.get_mut(file as usize).ok_or(Corrupt)?;
        Ok(*id.get_or_insert_with(|| self.tables.path(path)))
    }

    /// The event of a call that has not returned.
    #[inline(always)]
    fn event(&mut self, scope: &mut Scope, begin: &Begin) -> Result<Event, Corrupt> {
        let (start_ns, op) = (self.timeline.ns(begin.ticks), op_of(begin.op));
        let (process, tid) = self.author(scope, start_ns)?;
        let stack = begin
            .stack
            .map(|id| scope.stacks.get(id as usize).ok_or(Corrupt));
        Ok(Event {
            start_ns,
            duration_ns: None,
            process,
            tid,
            call: self.tables.call(begin.call, op),
            stack: stack.transpose()?.copied(),
            path: self.path(scope, begin.file)?,
            other_path: begin
                .other_file
                .map(|file| self.path(scope, file))
                .transpose()?,
            offset: begin.offset,
            bytes: None,
            requested: begin.requested,
            errno: 0,
            flags: begin.flags,
            buffered_calls: begin.buffered_calls,
            detail: begin.detail.map(detail_of),
            mpi_call: scope.mpi_call,
            span: scope.marks.position.name,
        })
    }

    #[inline(always)]
    fn returned(&mut self, begun: Event, ticks: u64, outcome: &Outcome) -> Event {
        self.tally.uncertain_offsets += u64::from(outcome.uncertain);
        Event {
            duration_ns: Some(self.timeline.ns(ticks).saturating_sub(begun.start_ns)),
            offset: outcome.offset,
            bytes: outcome.bytes,
            errno: outcome.errno,
            ..begun
        }
    }

    #[inline(never)]
    fn call(&mut self, scope: &mut Scope, begin: &Begin, end: Option<End>) -> Result<(), Stop> {
        if end == Some(End::Withdrawn) {
            return Ok(());
        }
        let (mut event, op) = (self.event(scope, begin)?, op_of(begin.op));
        let mut other_offset = None;
        match end {
            Some(End::Returned { ticks, outcome }) => {
                event = self.returned(event, ticks, &outcome);
                other_offset = outcome.other_offset;
                if op == Op::Map && outcome.errno == 0 {
                    self.tally.count_mapping(self.tables.path_of(event.path));
                }
            }
            Some(End::Submitted(ticket)) => {
                match self.background.submit(ticket, &event, op != Op::Sync) {
                    Some(whole) => event = whole,
                    None => return Ok(()),
                }
            }
            Some(End::Withdrawn) | None => {}
        }
        match (begin.op, event.other_path) {
            (shard::Op::Copy, Some(target)) => {
                self.copy(begin.call, event, target, other_offset)?
            }
            _ => self.push(event)?,
        }
        Ok(())
    }

    /// A copy is a read and a write. Each gets half of its time, so that sums count that once.
    #[cold]
    fn copy(
        &mut self,
        call: shard::Call,
        whole: Event,
        target: PathId,
        offset: Option<u64>,
    ) -> io::Result<()> {
        let half = whole.duration_ns.unwrap_or(0) / 2;
        self.push(Event {
            duration_ns: whole.duration_ns.map(|_| half),
            ..whole
        })?;
        let call = self.tables.call(call, Op::Write);
        self.push(Event {
            start_ns: whole.start_ns.saturating_add(half),
            duration_ns: whole.duration_ns.map(|all| all - half),
            call,
            path: target,
            other_path: Some(whole.path),
            offset,
            ..whole
        })
    }

    #[inline(never)]
    fn note(&mut self, scope: &mut Scope, ticks: u64, note: Note) -> Result<(), Stop> {
        let ns = self.timeline.ns(ticks);
        let (process, _) = self.author(scope, ns)?;
        let pid = scope.context.ok_or(Corrupt)?.process.pid;
        self.tally.notes += 1;
        let mut image = |program, search_path, arguments| {
            let program = locate(program, search_path);
            Image {
                obstacle: self.programs.obstacle(&program),
                program: program.into_os_string().into_encoded_bytes(),
                arguments: split_arguments(arguments),
            }
        };
        let change = match note {
            Note::Started {
                parent,
                program,
                arguments,
            } => Change::Started {
                parent,
                image: image(program, &[], arguments),
            },
            Note::Forked { parent } => Change::Forked { parent },
            Note::Launched(launch) => Change::Launched {
                pid: launch.pid,
                attempt: ticks,
                image: image(launch.program, launch.search_path, launch.arguments),
            },
            Note::LaunchFailed => Change::LaunchFailed { attempt: ticks },
            Note::Exiting(code) => Change::Exiting(code),
            Note::Reaped { pid, status } => Change::Reaped { pid, status },
            Note::Unseen(what) => Change::Unseen(what as u8),
            Note::Ranked { rank, size } => Change::Ranked { pid, rank, size },
            Note::Addresses { owned, keys } => {
                self.shares.learn(owned, keys);
                return Ok(());
            }
            Note::RootClock {
                unix_ns,
                since_ticks,
            } => {
                self.origin
                    .narrow(unix_ns, self.timeline.ns(since_ticks), ns);
                return Ok(());
            }
            Note::Completed { ticket, result } => {
                let whole = self
                    .background
                    .complete(process, ticket, Completion { ns, result });
                return Ok(whole.map_or(Ok(()), |event| self.push(event))?);
            }
        };
        self.tree.learn(Fact {
            by: Some(process.0),
            ns,
            change,
        });
        Ok(())
    }
}
