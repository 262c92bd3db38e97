//! Going through one segment's records, and keeping what they define for the later ones.

use std::io;

use wakeline_model::{MpiCall, PathId, ProcessId, StackId};
use wakeline_spool_format::{Context, Corrupt, Decoder, Record};

use super::calls::op_of;
use super::known_stacks::ModuleList;
use super::records::{Marks, Position};
use super::stacks::Code;
use super::unseen::Bytes;
use super::worker::Worker;
use crate::spool::Segment;

/// What the segment has defined so far.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub context: Option<Context>,
    /// Entered in the tree at the context's first record, which gives it a time.
    process: Option<ProcessId>,
    pub mpi_call: Option<MpiCall>,
    /// Entered in the log at first use, so that a withdrawn call leaves no trace.
    pub files: Vec<(&'a [u8], Option<PathId>)>,
    pub modules: Vec<Code>,
    pub module_list: ModuleList,
    pub stacks: Vec<StackId>,
    pub marks: Marks,
    /// What the context's calls have moved, and the ledger lacks.
    pub moved: Bytes,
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

impl Worker<'_> {
    /// Takes in a segment's records after the first `sealed` bytes, and gives how many bytes are
    /// sealed then. One that is corrupt gives what precedes the fault, and is counted.
    pub(super) fn decode(&mut self, segment: &Segment, sealed: usize) -> io::Result<usize> {
        let mut scope = Scope {
            marks: std::mem::take(&mut self.own.marks).for_segment(segment.number),
            ..Scope::default()
        };
        let left = match self.decode_records(segment, sealed, &mut scope) {
            Ok(left) => left,
            Err(Stop::Corrupt) => {
                self.tally.corrupt_segments += u64::from(segment.is_whole);
                0
            }
            Err(Stop::Log(error)) => return Err(error),
        };
        self.enter_moved(&mut scope);
        self.settle(&mut scope.marks)?;
        self.own.marks = scope.marks;
        Ok(segment.records.len() - left)
    }

    /// Gives how many bytes it has left for later.
    fn decode_records<'a>(
        &mut self,
        segment: &'a Segment,
        sealed: usize,
        scope: &mut Scope<'a>,
    ) -> Result<usize, Stop> {
        let mut decoder = Decoder::new(&segment.records);
        loop {
            let is_new = segment.records.len() - decoder.rest().len() >= sealed;
            if is_new {
                self.usual_calls(&mut decoder, scope)?;
                if decoder.is_at_mark() {
                    self.marks(&mut decoder, scope)?;
                    continue;
                }
            }
            let before = decoder.rest();
            let Some(record) = decoder.record()? else {
                return Ok(0);
            };
            let bytes = &before[..before.len() - decoder.rest().len()];
            match record {
                Record::Begin(_) | Record::End(_) | Record::Note(..) if !is_new => {}
                // The call is in progress.
                Record::Begin(_) if decoder.rest().is_empty() && !segment.is_whole => {
                    return Ok(bytes.len());
                }
                Record::Begin(begin) => self.call(scope, &begin, decoder.end()?)?,
                Record::End(_) => return Err(Stop::Corrupt),
                Record::Mark(mark) => self.recall(scope, mark)?,
                Record::Context(context) => {
                    self.enter_moved(scope);
                    (scope.context, scope.process) = (Some(context), None);
                    scope.marks.position = Position::default();
                }
                Record::ParentCall(parent) => {
                    scope.mpi_call = parent.map(|parent| MpiCall {
                        call: self.call_id(parent.call, op_of(parent.op)),
                        number: parent.number,
                    });
                }
                Record::File(path) => scope.files.push((path, None)),
                Record::Module(module) => {
                    let mut shared = self.shared();
                    scope.modules.push(shared.module(scope, &module));
                    scope.module_list = shared.known_stacks.extended(scope.module_list, bytes);
                }
                Record::PythonCode(code) => {
                    let mut shared = self.shared();
                    let code = shared.python_files.code(&code);
                    scope.modules.push(Code::Python(code));
                    scope.module_list = shared.known_stacks.extended(scope.module_list, bytes);
                }
                Record::Stack { frames, cut } => {
                    let stack = self.shared().stack(scope, bytes, frames, cut)?;
                    scope.stacks.push(stack);
                }
                Record::Note(ticks, note) => self.note(scope, ticks, note)?,
            }
        }
    }

    fn enter_moved(&mut self, scope: &mut Scope) {
        let moved = std::mem::take(&mut scope.moved);
        if let (Some(process), Some(context)) = (scope.process, scope.context) {
            self.shared().ledger.explain((process, context.tid), moved);
        }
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
            .get_or_insert_with(|| self.shared().tree.enter(context.process, ns));
        Ok((*process, context.tid))
    }
}
