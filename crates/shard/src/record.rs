//! The records in a segment.
//!
//! Files, modules and stacks are numbered from 0 in the order in which the segment defines them.
//! A segment has at most one call in progress: a [`Begin`] without an [`End`] never returned.

use crate::{Call, Frames, Op};

/// Tells a process from a later one with the same pid, and stays the same across `exec`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessKey {
    /// The process id.
    pub pid: u32,
    /// The start time in `/proc/PID/stat`; 0 where that cannot be read.
    pub birth: u64,
}

impl ProcessKey {
    /// The start time in the text of `/proc/PID/stat`.
    pub fn birth_in(stat: &[u8]) -> Option<u64> {
        // The name before the last bracket may hold anything, spaces and brackets too.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let field = after_name.split(|byte| *byte == b' ').nth(20)?;
        core::str::from_utf8(field).ok()?.parse().ok()
    }
}

/// Who makes the records that follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// The process.
    pub process: ProcessKey,
    /// The thread.
    pub tid: u32,
}

/// The MPI-IO call that a thread is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cause {
    /// The function.
    pub call: Call,
    /// What it does.
    pub op: Op,
    /// Counts the process's MPI-IO calls from 1.
    pub number: u32,
}

impl Cause {
    /// As one word, which is 0 for none.
    pub fn pack(cause: Option<Self>) -> u64 {
        cause.map_or(0, |cause| {
            u64::from(cause.number) << 24 | (cause.op as u64) << 16 | cause.call as u64
        })
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(word: u64) -> Option<Self> {
        let call = *Call::ALL.get(usize::from(word as u16))?;
        let op = *Op::ALL.get(usize::from((word >> 16) as u8))?;
        let number = (word >> 24) as u32;
        (number != 0).then_some(Self { call, op, number })
    }
}

/// Inode, size and change time in nanoseconds of a binary that has no build id.
pub type Stamp = [u64; 3];

/// A loaded executable or library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module<'a> {
    /// Its file.
    pub path: &'a [u8],
    /// Its build id; empty if it has none.
    pub build_id: &'a [u8],
    /// The identity of the file, if it has no build id and is still the one that was loaded.
    pub stamp: Option<Stamp>,
}

impl Module<'_> {
    /// A number that stands for this module on every host.
    pub fn key(&self) -> u64 {
        let identity = if self.build_id.is_empty() {
            self.path
        } else {
            self.build_id
        };
        digest(identity)
    }
}

/// A 64-bit hash that is the same in every process.
pub fn digest(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |hash, byte| address_key(hash, (*byte).into()))
}

/// A number that stands for an address in the module with that [`Module::key`]. Never 0.
pub fn address_key(module: u64, address: u64) -> u64 {
    let mixed = (module.rotate_left(23) ^ address)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).max(1)
}

/// A string as Python stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodePoints<'a> {
    /// The bytes in each code point: 1, 2 or 4.
    pub width: u8,
    /// The code points, little-endian.
    pub bytes: &'a [u8],
}

impl CodePoints<'_> {
    /// Each code point. Some may be surrogates.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let points = self.bytes.chunks_exact(usize::from(self.width.max(1)));
        points.map(|point| (point.iter().rev()).fold(0, |all, byte| all << 8 | u32::from(*byte)))
    }
}

/// A Python function, class body or module. It is numbered among the segment's modules, and the
/// address of a frame in it is the line, or 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PythonCode<'a> {
    /// The file name that it was compiled with.
    pub file: CodePoints<'a>,
    /// Its name.
    pub function: CodePoints<'a>,
}

/// One frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The module; `None` for generated code.
    pub module: Option<u32>,
    /// The address, less the module's load bias.
    pub address: u64,
}

/// What is known before a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Begin {
    /// The function.
    pub call: Call,
    /// What it does.
    pub op: Op,
    /// When it starts.
    pub ticks: u64,
    /// The file.
    pub file: u32,
    /// The second file of a rename, link or copy.
    pub other_file: Option<u32>,
    /// The callers.
    pub stack: Option<u32>,
    /// The offset, if it is known already.
    pub offset: Option<u64>,
    /// The length asked for.
    pub requested: Option<u64>,
    /// The flags of an open.
    pub flags: Option<u32>,
    /// Calls that the stream's buffer served since its previous event.
    pub buffered_calls: u64,
}

/// The [`Begin`] of a read or write whose offset and length are known, and that has no other
/// details. Most calls are such, so it has a fixed layout that takes three stores to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The function.
    pub call: Call,
    /// What it does.
    pub op: Op,
    /// The offset.
    pub offset: u64,
    /// The length asked for.
    pub requested: u32,
}

/// In a [`Transfer`], the stack of a call that has none.
pub(crate) const NO_STACK: u32 = (1 << 20) - 1;

/// How a call turned out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The error, or 0.
    pub errno: u32,
    /// The bytes moved.
    pub bytes: Option<u64>,
    /// The offset in the file. It replaces the one in [`Begin`].
    pub offset: Option<u64>,
    /// The offset in the other file of a copy.
    pub other_offset: Option<u64>,
    /// Whether an offset is missing because another user of the file position interfered.
    pub uncertain: bool,
}

/// What ends the call in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It returned.
    Returned {
        /// When.
        ticks: u64,
        /// With what.
        outcome: Outcome,
    },
    /// It goes on in the background until a [`Note::Completed`] with this ticket.
    Submitted(u64),
    /// It is not to be logged after all, as when the file opened turns out to be a pipe.
    Withdrawn,
}

/// A program about to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch<'a> {
    /// The process that runs it: the caller's own for an `exec`.
    pub pid: u32,
    /// An absolute path, or a name to look up in `search_path`.
    pub program: &'a [u8],
    /// The value of `PATH`, if it is needed.
    pub search_path: &'a [u8],
    /// Its arguments, each followed by a zero byte.
    pub arguments: &'a [u8],
}

/// A way of doing I/O that the recorder can notice but not follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    /// The process set up an io_uring.
    IoUring,
    /// The C library's streams could not be hooked.
    Streams,
    /// A Python interpreter was not recognised, so stacks lack its frames.
    Python,
    /// The process installed a seccomp filter under which recording could kill it.
    Seccomp,
    /// The process uses an MPI whose ABI is not known.
    Mpi,
}

impl Unseen {
    /// Every value, in the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::IoUring,
        Self::Streams,
        Self::Python,
        Self::Seccomp,
        Self::Mpi,
    ];
}

/// Stands for the pid of a shell from `system` or `popen`, which libc keeps to itself.
pub const UNKNOWN_SHELL: u32 = 0;

/// Something that happened, other than an I/O call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note<'a> {
    /// A program started with the recorder in it.
    Started {
        /// The parent's pid.
        parent: u32,
        /// The executable.
        program: &'a [u8],
        /// Its arguments, each followed by a zero byte.
        arguments: &'a [u8],
    },
    /// The process is a new copy of its parent.
    Forked {
        /// The parent's pid.
        parent: u32,
    },
    /// The process runs another program, or has a child run one.
    Launched(Launch<'a>),
    /// The [`Note::Launched`] with the same time failed.
    LaunchFailed,
    /// The process is about to exit with this code.
    Exiting(u8),
    /// The process learned how a child ended.
    Reaped {
        /// The child, or [`UNKNOWN_SHELL`].
        pid: u32,
        /// The status as `wait` gives it.
        status: u32,
    },
    /// The process does I/O that will not be in the log.
    Unseen(Unseen),
    /// The process is a rank of a job.
    Ranked {
        /// Its rank.
        rank: u32,
        /// How many the job has.
        size: u32,
    },
    /// The ranks have agreed which of them resolves each address.
    Addresses {
        /// Whether these are this process's to resolve, or another's.
        owned: bool,
        /// Each an [`address_key`], in 8 little-endian bytes.
        keys: &'a [u8],
    },
    /// Rank 0's wall clock showed `unix_ns` at some moment between `since_ticks` and now.
    RootClock {
        /// The time since the Unix epoch.
        unix_ns: u64,
        /// When this process began to ask.
        since_ticks: u64,
    },
    /// A background call finished.
    Completed {
        /// See [`End::Submitted`].
        ticket: u64,
        /// The bytes moved, or the negated error.
        result: i64,
    },
}

/// One decoded record.
#[derive(Clone, Debug)]
pub enum Record<'a> {
    /// Sets who makes the records that follow.
    Context(Context),
    /// Sets the MPI-IO call that the calls that follow are, or are part of.
    Cause(Option<Cause>),
    /// Defines the next file.
    File(&'a [u8]),
    /// Defines the next module.
    Module(Module<'a>),
    /// Defines the next module as Python code.
    PythonCode(PythonCode<'a>),
    /// Defines the next stack.
    Stack {
        /// Innermost first.
        frames: Frames<'a>,
        /// Whether outer frames are missing.
        cut: bool,
    },
    /// Starts a call.
    Begin(Begin),
    /// Ends the call.
    End(End),
    /// Something that happened, and when.
    Note(u64, Note<'a>),
}

/// A record's first byte. Those of a begin and a return also say which fields follow.
pub(crate) mod tag {
    pub const CONTEXT: u8 = 1;
    pub const FILE: u8 = 2;
    pub const MODULE: u8 = 3;
    pub const STACK: u8 = 4;
    pub const SUBMITTED: u8 = 5;
    pub const WITHDRAWN: u8 = 6;
    pub const STARTED: u8 = 7;
    pub const FORKED: u8 = 8;
    pub const LAUNCHED: u8 = 9;
    pub const LAUNCH_FAILED: u8 = 10;
    pub const EXITING: u8 = 11;
    pub const REAPED: u8 = 12;
    pub const UNSEEN: u8 = 13;
    pub const COMPLETED: u8 = 14;
    pub const PYTHON_CODE: u8 = 15;
    pub const CAUSE: u8 = 32;
    pub const RANKED: u8 = 33;
    pub const ADDRESSES: u8 = 34;
    pub const ROOT_CLOCK: u8 = 35;

    /// The first byte of three words: with the call's code and its file and stack, its time and
    /// length, and its offset.
    pub const TRANSFER: u8 = 48;
    /// The first byte of one word, with the duration of a transfer that moved all its bytes.
    pub const TRANSFERRED: u8 = 49;

    pub const BEGIN: u8 = 0x80;
    pub const RETURNED: u8 = 0x40;

    pub const HAS_OFFSET: u8 = 1;
    /// The length requested, or the bytes moved.
    pub const HAS_LENGTH: u8 = 2;
    /// The other file, or the offset in it.
    pub const HAS_OTHER: u8 = 4;
    pub const HAS_STACK: u8 = 8;
    pub const HAS_FLAGS: u8 = 16;
    pub const HAS_BUFFERED: u8 = 32;
    pub const HAS_ERRNO: u8 = 8;
    pub const IS_UNCERTAIN: u8 = 16;
}

/// In a stack, the module numbers are shifted past these.
pub(crate) mod frame_tag {
    pub const WHOLE: u64 = 0;
    pub const CUT: u64 = 1;
    pub const GENERATED: u64 = 2;
    pub const FIRST_MODULE: u64 = 3;
}

/// How many low bits of a call's code hold its operation.
pub(crate) const OP_BITS: u32 = 5;
