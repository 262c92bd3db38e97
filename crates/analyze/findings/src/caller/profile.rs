//! The shape of what is known of a library, a language, an interface or a program.

use wakeline_model::{Layer, StackFrame};

/// What a rule found, in as much detail as the choice of advice needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    SmallReads,
    SmallWrites,
    /// Reads of a block or more, from a buffer that is too small for the storage.
    ShortBufferedReads,
    ShortBufferedWrites,
    RandomReads,
    StridedReads,
    ScatteredWrites,
    /// Several processes move scattered pieces of one file.
    ScatteredSharing,
    SmallPipeReads,
    SmallPipeWrites,
    UnusedReads,
    Rereads,
    /// The file is opened anew for each pass.
    RereadsAfterOpens,
    /// A compressed file is opened and unpacked anew for each pass.
    RepeatedUnpacking,
    /// Compressed data is unpacked again while its file stays open.
    RewoundUnpacking,
    Rewrites,
    Reopens,
    Relistings,
    FailedLookups,
    RepeatedLookups,
    /// They are libc's, of the file that gives the time zone.
    TimeZoneLookups,
    TinyFiles,
    Syncs,
    /// Most syncs are each of another file.
    SyncsOfManyFiles,
    Flushes,
    IndependentReads,
    IndependentWrites,
    /// An MPI-IO view has tiny pieces.
    FineView,
    LateRank,
    /// A dataset or variable needs other chunks, which the reason gives.
    Chunks,
    ChunkCache,
    /// Its cache is lost each time that it is closed.
    ReopenedObject,
    StridedSelections,
    SmallSelections,
    HeaderGrowth,
    OverlappingWrites,
    Misalignment,
    OneRankReads,
    OneRankWrites,
    SlowRank,
    /// A rank is slow because its storage target is.
    SlowTarget,
    Turns,
    FewStripes,
    FewAggregators,
    NoAggregation,
    CollectiveHoles,
    IndependentMetadata,
    SynchronousWrites,
    DirectRequests,
    ScratchSyncs,
    ScratchFiles,
    LockWaits,
    Formatting,
    Parsing,
    /// Bytes to characters, or back.
    Decoding,
    PageFaults,
    Stall,
}

/// Sentences, each with the problems that it answers.
pub(crate) type Advice = &'static [(&'static [Problem], &'static str)];

pub(crate) struct Profile {
    pub(crate) kind: Kind,
    /// The calls of these layers are its own too.
    pub(crate) layers: &'static [Layer],
    /// For a tool, whose calls are its own business: the only problems that it can have.
    pub(crate) only: Option<&'static [Problem]>,
    /// It writes a journal and syncs for each commit.
    pub(crate) has_transactions: bool,
    /// For someone who can change the calling code.
    pub(crate) code: Advice,
    /// For someone who cannot.
    pub(crate) settings: Advice,
    /// For both.
    pub(crate) anyone: Advice,
}

/// What a profile describes, and how that is recognised.
pub(crate) enum Kind {
    /// Code between the site and the call, known by any of its frames.
    Library(&'static [Sign]),
    /// The same, where the line itself uses it.
    Streams(&'static [Sign]),
    /// The language of the site, known by its frame or else by the program's name.
    Language {
        signs: &'static [Sign],
        programs: &'static [&'static str],
        /// The frames that only pass on what a line asks for.
        runtime: &'static [Sign],
    },
    /// Languages whose frames are not read, by their names as a [`wakeline_model::Runtime`].
    Interpreter(&'static [&'static str]),
    /// The interface that was called.
    Interface(Layer),
    /// Programs, by name.
    Program(&'static [&'static str]),
    Anything,
}

/// Something about a frame.
pub(crate) enum Sign {
    /// The start of its module's file name.
    Module(&'static str),
    /// A part of its module's path.
    InModule(&'static str),
    /// The start of its function's name.
    Function(&'static str),
    /// A part of its function's name.
    InFunction(&'static str),
    /// A part of its source file's path.
    InFile(&'static str),
    /// Its source file's extension, in lower case, is one of these.
    Extension(&'static [&'static str]),
    /// It is interpreted, and its source has a name such as `<string>`.
    Script,
    Both(&'static Sign, &'static Sign),
}

impl Sign {
    pub(crate) fn fits(&self, found: StackFrame<'_>) -> bool {
        let file = found.frame.file.as_deref().unwrap_or("");
        let function = found.frame.function.as_deref().unwrap_or("");
        let extension = || file.rsplit_once('.').map_or("", |it| it.1);
        match self {
            Self::Module(start) => {
                (found.module).is_some_and(|it| file_name(&it.path).starts_with(start.as_bytes()))
            }
            Self::InModule(part) => {
                (found.module).is_some_and(|it| String::from_utf8_lossy(&it.path).contains(part))
            }
            Self::Function(start) => function.starts_with(start),
            Self::InFunction(part) => function.contains(part),
            Self::InFile(part) => file.contains(part),
            Self::Extension(all) => all.iter().any(|it| it.eq_ignore_ascii_case(extension())),
            Self::Script => {
                found.frame.language == wakeline_model::Language::Python && extension().is_empty()
            }
            Self::Both(first, second) => first.fits(found) && second.fits(found),
        }
    }
}

pub(crate) fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path)
}
