//! Going through one segment's records, and keeping what they define for the later ones.

use std::io::{self, Write};

use wakeline_model::{MpiCall, PathId, ProcessId, StackId};
use wakeline_shard::{Context, Corrupt, Decoder, Record};

use super::Builder;
use super::calls::op_of;
use super::known_stacks::ModuleList;
use super::records::{Marks, Position};
use super::stacks::Code;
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
                    let stack = self.stack(scope, bytes, frames, cut)?;
                    scope.stacks.push(stack);
                }
                Record::Note(ticks, note) => self.note(scope, ticks, note)?,
            }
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
            .get_or_insert_with(|| self.tree.enter(context.process, ns));
        Ok((*process, context.tid))
    }
}
