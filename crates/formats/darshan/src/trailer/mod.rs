//! Call stacks, which Darshan's format has no place for.
//!
//! They follow the last region, and no slot names them, so Darshan's own readers never see them.
//! Every number that stands for a text, binary, frame or stack is a position in that list of the
//! [`Trailer`]. Reading and writing both check that it is in range.

mod envelope;
mod list;
mod patch;
mod runs;

use serde::{Deserialize, Serialize};

use crate::Module;
pub use envelope::{MAX_TRAILER_BYTES, TrailerError};
pub use list::List;
pub use runs::SegmentStacks;

// The order of the fields in this file is the format.

/// Everything after the last region.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trailer {
    /// Names of functions, source files, calls, layers and operations.
    pub texts: Vec<String>,
    /// Executables and libraries.
    pub binaries: Vec<Binary>,
    /// Distinct frames.
    pub frames: Vec<Frame>,
    /// Distinct stacks.
    pub stacks: List<Stack>,
    /// Files that only the tallies know, by id. Darshan's tools would count them among the job's
    /// files if they were in the log's own names.
    pub names: Vec<(u64, Vec<u8>)>,
    /// Every call of the job, whether or not a segment stands for it too.
    pub tallies: List<CallTally>,
    /// The stacks of DXT_POSIX's segments.
    pub posix: SegmentStacks,
    /// The stacks of DXT_MPIIO's segments.
    pub mpiio: SegmentStacks,
    /// What the exported run is known to lack, each as a word and a sentence.
    pub gaps: Vec<(String, String)>,
}

/// An executable or library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binary {
    /// Its file.
    pub path: Vec<u8>,
    /// Its GNU build id; empty if it has none.
    pub build_id: Vec<u8>,
}

/// One function on a stack, inlined or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// Its name, among the texts.
    pub function: Option<u32>,
    /// Its source file, among the texts.
    pub file: Option<u32>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The binary that holds it.
    pub binary: Option<u32>,
    /// An address in the calling instruction, as the binary numbers addresses.
    pub address: u64,
    /// Whose code it is.
    pub origin: Origin,
}

/// Whose code a frame is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    /// The user's.
    #[default]
    User,
    /// A library's or a language runtime's.
    Library,
    /// The C library's.
    Libc,
    /// An installed application's.
    Installed,
}

/// One call stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    /// Innermost first.
    pub frames: Vec<u32>,
    /// Whether outer frames are missing.
    pub cut: bool,
}

/// One rank's calls of one function on one file from one stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallTally {
    /// The id of the file's name, in the log or in the trailer.
    pub id: u64,
    /// The rank.
    pub rank: u32,
    /// The function's name, among the texts.
    pub call: u32,
    /// Its layer, such as `posix`, among the texts.
    pub layer: u32,
    /// Its operation, such as `write`, among the texts.
    pub op: u32,
    /// The callers.
    pub stack: Option<u32>,
    /// Whether MPI-IO calls caused these.
    pub beneath_mpiio: bool,
    /// How many they were. For stdio, they are the stream's system calls.
    pub calls: u64,
    /// How many of them failed.
    pub failed: u64,
    /// How many never returned.
    pub unfinished: u64,
    /// Further calls, which a buffer served.
    pub buffered_calls: u64,
    /// The bytes that they moved.
    pub bytes: u64,
    /// The time that they took.
    pub duration_ns: u64,
}

impl Trailer {
    /// The stacks of a DXT module's segments.
    pub fn segments(&self, module: Module) -> Option<&SegmentStacks> {
        match module {
            Module::DxtPosix => Some(&self.posix),
            Module::DxtMpiIo => Some(&self.mpiio),
            _ => None,
        }
    }

    /// Whether every number points at an entry of its list.
    fn is_consistent(&self) -> bool {
        let within = |length: usize| move |id: u32| (id as usize) < length;
        let (is_text, is_stack) = (within(self.texts.len()), within(self.stacks.len()));
        let is_frame_sound = |frame: &Frame| {
            frame.function.into_iter().chain(frame.file).all(is_text)
                && frame.binary.is_none_or(within(self.binaries.len()))
        };
        let is_tally_sound = |tally: CallTally| {
            [tally.call, tally.layer, tally.op].into_iter().all(is_text)
                && tally.stack.is_none_or(is_stack)
        };
        let mut frames_used = self.stacks.iter().flat_map(|it| it.frames);
        self.frames.iter().all(is_frame_sound)
            && frames_used.all(within(self.frames.len()))
            && self.tallies.iter().all(is_tally_sound)
            && (self.posix.highest().max(self.mpiio.highest())).is_none_or(is_stack)
    }
}
