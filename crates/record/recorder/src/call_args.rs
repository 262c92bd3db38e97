//! What the recorder is told of a call before it is made.

use wakeline_spool_format::{Call, Detail, Op, RecordKind, Wait};

use crate::shared_path::SharedPath;

/// What a file counts as if it is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum LeftOut {
    Other,
    Pipe,
    Socket,
    Terminal,
    /// One that is not known to stay on this machine.
    RemoteSocket,
    /// An end of a `socketpair`, such as the one that wakes an event loop.
    SocketPair,
}

impl LeftOut {
    /// The one with this number.
    #[inline(always)]
    pub fn from_number(number: u8) -> Self {
        const ALL: [LeftOut; 6] = [
            LeftOut::Other,
            LeftOut::Pipe,
            LeftOut::Socket,
            LeftOut::Terminal,
            LeftOut::RemoteSocket,
            LeftOut::SocketPair,
        ];
        ALL[usize::from(number) % ALL.len()]
    }

    /// What a wait on such a file is for.
    pub fn wait(self) -> Wait {
        match self {
            Self::Socket => Wait::LocalSocket,
            Self::RemoteSocket => Wait::RemoteSocket,
            Self::Other | Self::Pipe | Self::Terminal | Self::SocketPair => Wait::Threads,
        }
    }

    /// It has no slash, which is how the sealer tells it from a path.
    pub(crate) fn name(self) -> &'static [u8] {
        match self {
            Self::Other => b"other",
            Self::Pipe => b"pipe",
            Self::Terminal => b"terminal",
            Self::SocketPair => Wait::SOCKET_PAIR,
            Self::Socket | Self::RemoteSocket => self.wait().name(),
        }
    }
}

/// A file as a call names it.
#[derive(Clone, Copy)]
pub enum FileName<'a> {
    /// An absolute path.
    Path(&'a [u8]),
    /// That of an open file, which is read only if the segment lacks it.
    Shared(&'a SharedPath),
    /// The call is only to be counted.
    LeftOut(LeftOut),
    /// The call only waits.
    Wait(Wait),
}

impl FileName<'_> {
    /// A number that always stands for this name, which saves repeating it; 0 if there is none.
    #[inline(always)]
    pub(crate) fn key(&self) -> u64 {
        match *self {
            Self::Path(_) => 0,
            Self::Shared(path) => path.key(),
            Self::LeftOut(kind) => u64::MAX - kind as u64,
            Self::Wait(wait) => u64::MAX - 8 - wait as u64,
        }
    }
}

/// A call about to be made.
#[derive(Clone, Copy)]
pub struct CallArgs<'a> {
    /// The function.
    pub call: Call,
    /// What it does.
    pub op: Op,
    /// The file.
    pub file: FileName<'a>,
    /// The second file of a rename, link or copy.
    pub other_file: Option<FileName<'a>>,
    /// The offset, if it is known already.
    pub offset: Option<u64>,
    /// The length asked for.
    pub requested: Option<u64>,
    /// The flags of an open.
    pub flags: Option<u32>,
    /// Calls that the stream's buffer served since its previous event.
    pub buffered_calls: u64,
    /// What only some kinds of call have to say.
    pub detail: Option<Detail>,
    /// When it started, for a call that is recorded afterwards.
    pub started: Option<u64>,
}

impl<'a> CallArgs<'a> {
    /// What its record counts as. Only calls that become events are [`RecordKind::Io`].
    #[inline(always)]
    pub(crate) fn kind(&self) -> RecordKind {
        match self.file {
            FileName::LeftOut(_) | FileName::Wait(_) => RecordKind::ProcessEvent,
            _ => RecordKind::Io,
        }
    }

    /// A call with none of the optional details.
    #[inline(always)]
    pub fn new(call: Call, op: Op, file: FileName<'a>) -> Self {
        Self {
            call,
            op,
            file,
            other_file: None,
            offset: None,
            requested: None,
            flags: None,
            buffered_calls: 0,
            detail: None,
            started: None,
        }
    }
}
