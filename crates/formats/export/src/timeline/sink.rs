//! What a timeline's format has to write.

use std::io;

use wakeline_model::{PathId, StackId};

/// A sink writes when it has this much.
pub(super) const BUFFER_BYTES: usize = 128 << 10;

/// A row of the timeline.
#[derive(Clone, Copy)]
pub(super) struct Track {
    /// Unique among all tracks.
    pub(super) id: u64,
    /// The track of its process.
    pub(super) parent: u64,
    /// Unique among the processes.
    pub(super) pid: u32,
    /// Unique among the tracks of its process.
    pub(super) tid: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TrackKind {
    Process,
    Thread,
    /// Slices that do not fit their thread's own track.
    Extra,
    Counter,
}

#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a str),
    Path(PathId),
    /// The site of this stack.
    Site(StackId),
}

#[derive(Default)]
pub(super) struct Slice<'a> {
    pub(super) name: &'a str,
    pub(super) category: &'static str,
    pub(super) start_ns: u64,
    /// `None` if it never ended.
    pub(super) end_ns: Option<u64>,
    pub(super) arguments: Vec<(&'a str, Argument<'a>)>,
    pub(super) stack: Option<StackId>,
    pub(super) flows_out: Vec<u64>,
    pub(super) flows_in: Vec<u64>,
}

/// On one track, slices nest, and their beginnings and ends come in order of time.
pub(super) trait Sink {
    fn describe(&mut self, track: Track, kind: TrackKind, name: &str) -> io::Result<()>;
    fn begin(&mut self, track: Track, slice: &Slice<'_>) -> io::Result<()>;
    fn end(&mut self, track: Track, time_ns: u64) -> io::Result<()>;
    fn value(&mut self, track: Track, name: &str, time_ns: u64, value: u64) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}
