//! Joining the two halves of calls that finish in the background. Either may be sealed first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_model::{
    CallId, Event, Layer, NameId, ParentCall, Parents, PathId, ProcessId, StackId,
};

/// The fields of an [`Event`] that a submission has.
#[derive(Clone, Serialize, Deserialize)]
struct Submission {
    start_ns: u64,
    tid: u32,
    call: u32,
    path: u32,
    stack: Option<u32>,
    offset: Option<u64>,
    requested: Option<u64>,
    moves_bytes: bool,
    /// For each library, the function and the number.
    parents: [Option<(u32, u32)>; Layer::LIBRARIES.len()],
    span: Option<u32>,
}

/// When a request finished, with its bytes or its negated error.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Completion {
    pub ns: u64,
    pub result: i64,
}

/// The halves that still lack their other half, by process and ticket.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Background {
    submitted: BTreeMap<(u32, u64), Submission>,
    completed: BTreeMap<(u32, u64), Completion>,
}

impl Submission {
    fn event(self, process: u32, completion: Option<Completion>) -> Event {
        let moved = completion.map(|done| done.result.max(0) as u64);
        Event {
            start_ns: self.start_ns,
            duration_ns: completion.map(|done| done.ns.saturating_sub(self.start_ns)),
            process: ProcessId(process),
            tid: self.tid,
            call: CallId(self.call),
            path: PathId(self.path),
            stack: self.stack.map(StackId),
            offset: self.offset,
            bytes: moved.filter(|_| self.moves_bytes),
            requested: self.requested,
            errno: completion.map_or(0, |done| done.result.min(0).unsigned_abs() as u32),
            parents: (Layer::LIBRARIES.iter().zip(self.parents)).fold(
                Parents::default(),
                |all, (layer, it)| {
                    all.with(
                        *layer,
                        it.map(|(call, number)| ParentCall {
                            call: CallId(call),
                            number,
                        }),
                    )
                },
            ),
            span: self.span.map(NameId),
            ..Event::default()
        }
    }
}

impl Background {
    /// Returns the whole event if its completion is known already.
    pub fn submit(&mut self, ticket: u64, begun: &Event, moves_bytes: bool) -> Option<Event> {
        let key = (begun.process.0, ticket);
        let submission = Submission {
            start_ns: begun.start_ns,
            tid: begun.tid,
            call: begun.call.0,
            path: begun.path.0,
            stack: begun.stack.map(|id| id.0),
            offset: begun.offset,
            requested: begun.requested,
            moves_bytes,
            parents: std::array::from_fn(|index| {
                let parent = begun.parents.get(Layer::LIBRARIES[index])?;
                Some((parent.call.0, parent.number))
            }),
            span: begun.span.map(|name| name.0),
        };
        match self.completed.remove(&key) {
            Some(completion) => return Some(submission.event(key.0, Some(completion))),
            None => self.submitted.insert(key, submission),
        };
        None
    }

    /// Returns the whole event if its submission is known already.
    pub fn complete(
        &mut self,
        process: ProcessId,
        ticket: u64,
        completion: Completion,
    ) -> Option<Event> {
        let key = (process.0, ticket);
        match self.submitted.remove(&key) {
            Some(submission) => return Some(submission.event(key.0, Some(completion))),
            None => self.completed.insert(key, completion),
        };
        None
    }

    /// The requests whose results were never seen.
    pub fn into_unfinished(self) -> impl Iterator<Item = Event> {
        let submitted = self.submitted.into_iter();
        submitted.map(|((process, _), submission)| submission.event(process, None))
    }
}
