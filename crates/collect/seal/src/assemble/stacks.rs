//! Turning a segment's modules and stacks into the log's.

use wakeline_model::{Frame, LocationId, Stack, StackId};
use wakeline_spool_format::{self as spool, Corrupt, Frames};

use super::Shared;
use super::runtimes::{PythonStack, line_number};
use super::segment_state::{Code, SegmentState};
use crate::binaries::{is_recorder, module_of};

const USUAL_FRAMES: usize = 48;

impl Shared {
    pub(super) fn module(&mut self, state: &SegmentState, module: &spool::Module) -> Code {
        let module = module_of(module);
        if is_recorder(&module) {
            return Code::Recorder;
        }
        self.binaries
            .pin(&module, state.context.map(|context| context.process.pid));
        let id = self.tables.module(&module);
        if wakeline_symbols::is_libc(&module) {
            Code::Libc(id)
        } else if wakeline_symbols::is_python_interpreter(&module) {
            Code::Interpreter(id)
        } else {
            Code::Other(id)
        }
    }

    /// The id of the stack that `record` defines.
    pub(super) fn stack(
        &mut self,
        state: &SegmentState,
        record: &[u8],
        frames: Frames,
        cut: bool,
    ) -> Result<StackId, Corrupt> {
        if let Some(id) = self.known_stacks.get(state.module_list, record) {
            return Ok(id);
        }
        let locations = self.locations(state, frames)?;
        let (id, is_new) = self.tables.stack(Stack { locations, cut });
        // One that has come only once may never come again.
        if !is_new {
            self.known_stacks.insert(state.module_list, record, id);
        }
        Ok(id)
    }

    /// Leaves out the recorder's frames, and with them libc's frames between the function that the
    /// program called and the hook that recorded it. Python frames stand in for the
    /// interpreter's own, of which only those that the innermost one called are kept.
    fn locations(
        &mut self,
        state: &SegmentState,
        frames: Frames,
    ) -> Result<Vec<LocationId>, Corrupt> {
        let mut places = Vec::with_capacity(USUAL_FRAMES);
        let (mut inside_call, mut past_python) = (true, false);
        for place in frames {
            let code = place
                .module
                .map(|id| state.modules.get(id as usize).ok_or(Corrupt));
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
            Some(Code::Python(code)) => self.tables.runtime_location(python.enter(code, at)),
            Some(Code::Java(method)) => self.tables.runtime_location(Frame {
                line: line_number(at),
                ..method.clone()
            }),
            Some(Code::Libc(id) | Code::Interpreter(id) | Code::Other(id)) => {
                self.tables.location(Some(*id), at)
            }
            Some(Code::Recorder) | None => self.tables.location(None, at),
        });
        // The table keeps it, so it must not take over the larger memory of `places`.
        let mut locations = Vec::with_capacity(inwards.len());
        locations.extend(inwards);
        locations.reverse();
        Ok(locations)
    }
}
