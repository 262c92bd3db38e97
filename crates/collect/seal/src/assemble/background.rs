//! Joining the parts of calls that may lie in different segments, which are sealed in any order: the
//! entry and exit of a library's call, and the submission and completion of a request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_model::{
    CallId, Detail, Event, Layer, NameId, ObjectId, ParentCall, Parents, PathId, ProcessId, StackId,
};

type StoredDetail = Option<[u64; Detail::NUMBERS]>;

/// The fields that such an [`Event`] has at its start, as a checkpoint stores them.
#[derive(Clone, Serialize, Deserialize)]
struct Begun {
    start_ns: u64,
    process: u32,
    tid: u32,
    call: u32,
    path: u32,
    stack: Option<u32>,
    offset: Option<u64>,
    requested: Option<u64>,
    flags: Option<u32>,
    /// For each library, the function and the number.
    parents: [Option<(u32, u32)>; Layer::LIBRARIES.len()],
    span: Option<u32>,
    object: Option<u32>,
    detail: StoredDetail,
}

impl Begun {
    fn of(event: &Event) -> Self {
        let parent = |index: usize| event.parents.get(Layer::LIBRARIES[index]);
        Self {
            start_ns: event.start_ns,
            process: event.process.0,
            tid: event.tid,
            call: event.call.0,
            path: event.path.0,
            stack: event.stack.map(|id| id.0),
            offset: event.offset,
            requested: event.requested,
            flags: event.flags,
            parents: std::array::from_fn(|index| parent(index).map(|it| (it.call.0, it.number))),
            span: event.span.map(|name| name.0),
            object: event.object.map(|id| id.0),
            detail: event.detail.map(Detail::to_numbers),
        }
    }

    fn event(self) -> Event {
        let mut parents = Parents::default();
        for (layer, parent) in Layer::LIBRARIES.iter().zip(self.parents) {
            let parent = parent.map(|(call, number)| ParentCall {
                call: CallId(call),
                number,
            });
            parents = parents.with(*layer, parent);
        }
        Event {
            start_ns: self.start_ns,
            process: ProcessId(self.process),
            tid: self.tid,
            call: CallId(self.call),
            path: PathId(self.path),
            stack: self.stack.map(StackId),
            offset: self.offset,
            requested: self.requested,
            flags: self.flags,
            parents,
            span: self.span.map(NameId),
            object: self.object.map(ObjectId),
            detail: self.detail.and_then(Detail::from_numbers),
            ..Event::default()
        }
    }
}

/// A [`wakeline_spool_format::Exit`], with its time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Return {
    pub ns: u64,
    pub errno: u32,
    pub bytes: Option<u64>,
    pub offset: Option<u64>,
    pub requested: Option<u64>,
    pub detail: StoredDetail,
    pub ticket: Option<u64>,
    /// The path and the object.
    pub subject: Option<(u32, Option<u32>)>,
    pub arguments: Option<u32>,
}

/// When a request finished, with its bytes or its negated error.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Completion {
    pub ns: u64,
    pub result: i64,
}

/// First and second halves that wait for each other.
#[derive(Clone, Serialize, Deserialize)]
struct Halves<K: Ord, A, B>(BTreeMap<K, A>, BTreeMap<K, B>);

impl<K: Ord, A, B> Default for Halves<K, A, B> {
    fn default() -> Self {
        Self(BTreeMap::new(), BTreeMap::new())
    }
}

/// Gives `half` back with its other half, or else leaves it waiting.
fn meet<K: Ord, A, B>(
    key: K,
    half: A,
    own: &mut BTreeMap<K, A>,
    others: &mut BTreeMap<K, B>,
) -> Option<(A, B)> {
    match others.remove(&key) {
        Some(other) => Some((half, other)),
        None => own.insert(key, half).and(None),
    }
}

/// Tells a library's call from all others: its process, thread and layer, and the tick of its start.
pub type CallKey = (u32, u32, u8, u64);

/// Each method returns the whole of a call if its other half is known already.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Background {
    calls: Halves<CallKey, Begun, Return>,
    /// By process and ticket. The flag says whether the request moves bytes.
    requests: Halves<(u32, u64), (Begun, bool), Completion>,
}

fn completed((begun, moves_bytes): (Begun, bool), done: Completion) -> Event {
    Event {
        duration_ns: Some(done.ns.saturating_sub(begun.start_ns)),
        bytes: moves_bytes.then_some(done.result.max(0) as u64),
        errno: done.result.min(0).unsigned_abs() as u32,
        ..begun.event()
    }
}

impl Background {
    pub fn enter(&mut self, key: CallKey, event: &Event) -> Option<Return> {
        Some(meet(key, Begun::of(event), &mut self.calls.0, &mut self.calls.1)?.1)
    }

    pub fn exit(&mut self, key: CallKey, returned: Return) -> Option<(Event, Return)> {
        let (returned, begun) = meet(key, returned, &mut self.calls.1, &mut self.calls.0)?;
        Some((begun.event(), returned))
    }

    pub fn submit(&mut self, ticket: u64, begun: &Event, moves_bytes: bool) -> Option<Event> {
        let (key, Halves(submitted, done)) = ((begun.process.0, ticket), &mut self.requests);
        let (submission, done) = meet(key, (Begun::of(begun), moves_bytes), submitted, done)?;
        Some(completed(submission, done))
    }

    pub fn complete(&mut self, process: ProcessId, ticket: u64, done: Completion) -> Option<Event> {
        let Halves(submitted, waiting) = &mut self.requests;
        let (done, submission) = meet((process.0, ticket), done, waiting, submitted)?;
        Some(completed(submission, done))
    }

    /// The calls that never returned, and the requests whose results were never seen.
    pub fn into_unfinished(self) -> (impl Iterator<Item = Event>, impl Iterator<Item = Event>) {
        let requests = self
            .requests
            .0
            .into_values()
            .map(|(begun, _)| begun.event());
        (self.calls.0.into_values().map(Begun::event), requests)
    }
}
