//! Offsets that proved doubtful after their events were written.

use std::collections::BTreeSet;

use wakeline_model::{CallId, Event, PathId, ProcessId};

use crate::error::Fault;
use crate::wire::{Cursor, Put};

/// The events that are read without their offsets: those of one of `calls` on one of `files`, or in
/// one of `stretches`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Retractions {
    /// The calls whose offset comes from the file position.
    pub calls: BTreeSet<CallId>,
    /// A process, with one of its files or `None` for all.
    pub files: BTreeSet<(ProcessId, Option<PathId>)>,
    /// Those that are in doubt only for a while.
    pub stretches: BTreeSet<RetractedStretch>,
}

/// One thread's calls on one file that started from `start_ns` and before `end_ns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct RetractedStretch {
    pub process: ProcessId,
    pub tid: u32,
    pub path: PathId,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl RetractedStretch {
    /// Sorts before every stretch of `process`.
    fn first_of(process: ProcessId) -> Self {
        Self {
            process,
            tid: 0,
            path: PathId(0),
            start_ns: 0,
            end_ns: 0,
        }
    }

    fn holds(&self, event: &Event) -> bool {
        (event.tid, event.path) == (self.tid, self.path)
            && (self.start_ns..self.end_ns).contains(&event.start_ns)
    }
}

impl Retractions {
    /// Whether no offset is taken back.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.stretches.is_empty()
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.list(&Vec::from_iter(&self.calls), |out, call| out.number(call.0));
        out.list(&Vec::from_iter(&self.files), |out, (process, path)| {
            out.number(process.0);
            out.option(*path, |out, path| out.number(path.0));
        });
        out.list(&Vec::from_iter(&self.stretches), |out, it| {
            let ids = [it.process.0, it.tid, it.path.0].map(u64::from);
            for number in ids.into_iter().chain([it.start_ns, it.end_ns]) {
                out.number(number);
            }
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
        let stretches = from.trailing_count()?;
        self.stretches.extend(from.repeat(stretches, |from| {
            Ok(RetractedStretch {
                process: ProcessId(from.number()?),
                tid: from.number()?,
                path: PathId(from.number()?),
                start_ns: from.number()?,
                end_ns: from.number()?,
            })
        })?);
        Ok(())
    }

    /// Applies them to a block of `process`, in its part's own ids.
    pub(crate) fn apply(&self, process: ProcessId, events: &mut [Event]) {
        let later = self.stretches.range(RetractedStretch::first_of(process)..);
        let own = Vec::from_iter(later.take_while(|it| it.process == process));
        if !own.is_empty() {
            let starts = events.iter().map(|event| event.start_ns);
            let (first, last) = (starts.clone().min(), starts.max());
            let meets =
                |it: &&RetractedStretch| Some(it.start_ns) <= last && first < Some(it.end_ns);
            for stretch in own.into_iter().filter(meets) {
                (events.iter_mut())
                    .filter(|event| stretch.holds(event) && self.calls.contains(&event.call))
                    .for_each(|event| event.offset = None);
            }
        }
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
