//! Offsets that proved doubtful after their events were written.

use std::collections::BTreeSet;

use wakeline_model::{CallId, Event, PathId, ProcessId};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

/// The events that are read without their offsets: those of one of `calls` on one of `files`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Retractions {
    /// The calls whose offset comes from the file position.
    pub calls: BTreeSet<CallId>,
    /// A process, with one of its files or `None` for all.
    pub files: BTreeSet<(ProcessId, Option<PathId>)>,
}

impl Retractions {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.list(&Vec::from_iter(&self.calls), |out, call| out.number(call.0));
        out.list(&Vec::from_iter(&self.files), |out, (process, path)| {
            out.number(process.0);
            out.option(*path, |out, path| out.number(path.0));
        });
        out
    }

    /// Adds those of a section.
    pub(crate) fn decode(&mut self, from: &mut Cursor<'_>) -> Result<(), Fault> {
        self.calls
            .extend(from.list(|from| from.number().map(CallId))?);
        self.files.extend(from.list(|from| {
            let process = ProcessId(from.number()?);
            Ok((process, from.option(Cursor::number)?.map(PathId)))
        })?);
        Ok(())
    }

    /// Applies them to a block of `process`, in its part's own ids.
    pub(crate) fn apply(&self, process: ProcessId, events: &mut [Event]) {
        let first = self.files.range((process, None)..).next();
        let Some((_, path)) = first.filter(|(owner, _)| *owner == process) else {
            return;
        };
        for event in events {
            if self.calls.contains(&event.call)
                && (path.is_none() || self.files.contains(&(process, Some(event.path))))
            {
                event.offset = None;
            }
        }
    }
}
