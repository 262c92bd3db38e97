//! Going through one segment's records, and keeping what they define for the later ones.

use std::io;

use wakeline_model::ProcessId;
use wakeline_spool_format::{Corrupt, Decoder, Record};

use super::runtimes::java_method;
use super::segment_state::{Code, Position, SegmentState, Stop};
use super::worker::Worker;
use crate::spool::Segment;

impl Worker<'_> {
    /// Takes in a segment's records after the first `sealed` bytes, and gives how many bytes are
    /// sealed then. One that is corrupt gives what precedes the fault, and is counted.
    pub(super) fn decode(&mut self, segment: &Segment, sealed: usize) -> io::Result<usize> {
        let mut state = SegmentState {
            spans: std::mem::take(&mut self.own.segment_spans).for_segment(segment.number),
            ..SegmentState::default()
        };
        let left = match self.decode_records(segment, sealed, &mut state) {
            Ok(left) => left,
            Err(Stop::Corrupt) => {
                self.counts.corrupt_segments += u64::from(segment.is_whole);
                0
            }
            Err(Stop::Log(error)) => return Err(error),
        };
        self.enter_moved(&mut state);
        (state.entered.into_iter()).try_for_each(|entered| self.await_exit(entered))?;
        self.settle(&mut state.spans)?;
        self.own.segment_spans = state.spans;
        Ok(segment.records.len() - left)
    }

    /// Gives how many bytes it has left for later.
    fn decode_records<'a>(
        &mut self,
        segment: &'a Segment,
        sealed: usize,
        state: &mut SegmentState<'a>,
    ) -> Result<usize, Stop> {
        let mut decoder = Decoder::new(&segment.records);
        loop {
            let is_new = segment.records.len() - decoder.rest().len() >= sealed;
            if is_new {
                self.usual_calls(&mut decoder, state)?;
                if decoder.is_at_span_record() {
                    self.span_records(&mut decoder, state)?;
                    continue;
                }
            }
            let before = decoder.rest();
            let Some(record) = decoder.record()? else {
                return Ok(0);
            };
            let bytes = &before[..before.len() - decoder.rest().len()];
            match record {
                Record::Begin(_)
                | Record::End(_)
                | Record::ProcessEvent(..)
                | Record::FileStatus(..)
                | Record::Exit(..)
                    if !is_new => {}
                // The call is in progress.
                Record::Begin(_) if decoder.rest().is_empty() && !segment.is_whole => {
                    return Ok(bytes.len());
                }
                Record::Begin(begin) => self.call(state, &begin, decoder.end()?)?,
                Record::End(_) => return Err(Stop::Corrupt),
                Record::SpanRecord(record) => self.recall(state, record)?,
                Record::Context(context) => {
                    self.enter_moved(state);
                    (state.context, state.process) = (Some(context), None);
                    state.spans.position = Position::default();
                    self.follow_position(state);
                    (state.parents, state.parent_objects, state.object) = Default::default();
                }
                Record::ParentCall(layer, parent, file) => {
                    self.set_parent(state, layer, parent, file)
                }
                Record::Exit(layer, ticks, exit) => self.exit_call(state, layer, ticks, &exit)?,
                Record::FileStatus(file, status) => self.file_status(state, file, &status)?,
                Record::File(file) => self.define_file(state, file)?,
                Record::Module(module) => {
                    let mut shared = self.shared();
                    state.modules.push(shared.module(state, &module));
                    state.module_list = shared.known_stacks.extended(state.module_list, bytes);
                }
                Record::RuntimeCode(code) => {
                    let mut shared = self.shared();
                    state.modules.push(match code.is_java {
                        true => Code::Java(java_method(&code)),
                        false => Code::Python(shared.python_files.code(&code)),
                    });
                    state.module_list = shared.known_stacks.extended(state.module_list, bytes);
                }
                Record::Stack { frames, cut } => {
                    let stack = self.shared().stack(state, bytes, frames, cut)?;
                    state.stacks.push(stack);
                }
                Record::ProcessEvent(ticks, event) => self.process_event(state, ticks, event)?,
            }
        }
    }

    fn enter_moved(&mut self, state: &mut SegmentState) {
        let moved = std::mem::take(&mut state.moved);
        if let (Some(process), Some(context)) = (state.process, state.context) {
            self.shared()
                .byte_audit
                .explain((process, context.tid), moved);
        }
    }

    #[inline(always)]
    pub(super) fn author(
        &mut self,
        state: &mut SegmentState,
        ns: u64,
    ) -> Result<(ProcessId, u32), Corrupt> {
        let context = state.context.ok_or(Corrupt)?;
        let process = state
            .process
            .get_or_insert_with(|| self.shared().tree.enter(context.process, ns));
        Ok((*process, context.tid))
    }
}
