//! What a segment's records have defined, for its later ones.

use std::io;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Event, Layer, ModuleId, NameId, Object, ObjectId, Parents, PathId, ProcessId, StackId, Value,
};
use wakeline_spool_format::{self as spool, Context, Corrupt, Nesting};

use super::background::CallKey;
use super::known_stacks::ModuleList;
use super::runtimes::PythonCode;
use super::spans::Pieces;
use super::unseen::Bytes;

/// What the segment has defined so far.
#[derive(Default)]
pub(super) struct SegmentState<'a> {
    pub context: Option<Context>,
    /// Entered in the tree at the context's first record, which gives it a time.
    pub process: Option<ProcessId>,
    pub parents: Parents,
    /// The objects that those are on, and the innermost of them.
    pub parent_objects: [Option<ObjectId>; Layer::LIBRARIES.len()],
    pub object: Option<ObjectId>,
    /// By file, for those that were defined with one.
    pub objects: FxHashMap<u32, (ObjectId, Object)>,
    /// For each library, the call that the segment has entered and not left.
    pub entered: [Option<(CallKey, Event)>; Layer::LIBRARIES.len()],
    /// Entered in the log at first use, so that a withdrawn call leaves no trace.
    pub files: Vec<(&'a [u8], Option<PathId>)>,
    pub modules: Vec<Code>,
    pub module_list: ModuleList,
    pub stacks: Vec<StackId>,
    pub spans: SegmentSpans,
    /// What the context's calls have moved, and the audit lacks.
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

/// The span that a segment's thread is in.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// What a span begun here gets.
    pub nesting: Nesting,
    pub name: Option<NameId>,
}

/// A span that the segment began.
#[derive(Default)]
pub struct Begun {
    pub id: u64,
    pub has_ended: bool,
    pub pieces: Pieces,
    /// The position before it.
    pub outer: Position,
}

/// What a segment has said of spans so far.
#[derive(Default)]
pub struct SegmentSpans {
    pub position: Position,
    pub names: Vec<NameId>,
    pub next_id: u64,
    /// In order of id, up to the latest that has not ended. Those past `open` are kept for their
    /// memory, and have no attributes.
    pub begun: Vec<Begun>,
    pub open: usize,
    /// Room for those of a span that is read at once.
    pub leaf_attributes: Vec<(NameId, Value)>,
}

impl SegmentSpans {
    /// Starts afresh, once the spans that were begun have been settled.
    pub fn for_segment(self, number: u64) -> Self {
        Self {
            next_id: spool::first_span_id(number),
            begun: self.begun,
            ..Self::default()
        }
    }

    /// The entry of the next span, for the caller to give its beginning.
    #[inline(always)]
    pub fn begin(&mut self) -> &mut Begun {
        if self.open == self.begun.len() {
            self.begun.push(Begun::default());
        }
        let begun = &mut self.begun[self.open];
        (begun.id, begun.has_ended, begun.outer) = (self.next_id, false, self.position);
        begun.pieces.ending = None;
        self.open += 1;
        self.next_id += 1;
        begun
    }

    /// A span that the segment has begun and not ended.
    #[inline(always)]
    pub fn own(&mut self, id: u64) -> Option<&mut Begun> {
        let open = &mut self.begun[..self.open];
        let at = match open.last()?.id == id {
            true => open.len() - 1,
            false => open.binary_search_by_key(&id, |it| it.id).ok()?,
        };
        Some(&mut open[at]).filter(|it| !it.has_ended)
    }

    /// Lets go of the latest spans, as far as they have ended.
    #[inline(always)]
    pub fn trim(&mut self) {
        while self.begun[..self.open]
            .last()
            .is_some_and(|it| it.has_ended)
        {
            self.open -= 1;
        }
    }
}

/// How a module's frames are treated.
pub(super) enum Code {
    Recorder,
    Libc(ModuleId),
    Interpreter(ModuleId),
    Other(ModuleId),
    Python(PythonCode),
    Java(wakeline_model::Frame),
}
