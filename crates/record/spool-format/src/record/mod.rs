//! The records in a segment.
//!
//! Files, modules and stacks are numbered from 0 in the order in which the segment defines them.
//! A segment has at most one call in progress: a [`Begin`] without an [`End`] never returned.
//! A call of a library is [`End::Entered`] at once, so that the calls within it can follow.

mod code;
mod process_event;
mod sample;
mod span_record;
mod wait;
pub(crate) mod wire;

pub use code::{CodeAddress, CodePoints, Frames, Module, RuntimeCode, Stamp, address_key, digest};
pub use process_event::{ByteCounts, KernelCounts, Launch, ProcessEvent, UNKNOWN_SHELL, Unseen};
pub use sample::{Sample, SampleKind};
pub use span_record::{
    NameRef, Names, Nesting, SPAN_ID_BITS, Scalar, SpanRecord, first_span_id, span_space,
};
pub use wait::Wait;

use crate::{Call, Detail, Layer, Op};

/// Tells a process from any other with the same pid, and stays the same across `exec`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessKey {
    /// The process id, as the process itself sees it.
    pub pid: u32,
    /// The inode of its pid namespace; 0 where that cannot be read.
    pub namespace: u32,
    /// See [`Namespaces::generation`](crate::Namespaces::generation).
    pub generation: u32,
    /// The start time in `/proc/PID/stat`; 0 where that cannot be read.
    pub birth: u64,
}

impl ProcessKey {
    /// The namespace with this inode. Linux takes them from the top of the 32-bit range; gVisor
    /// makes up a small number each time that it is asked, which says nothing.
    pub fn namespace_at(inode: u64) -> Option<u32> {
        (inode >= 0xe000_0000).then_some(inode as u32)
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

/// A call of a library that a thread is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParentCall {
    /// The function.
    pub call: Call,
    /// Counts the process's calls in its layer from 1.
    pub number: u32,
}

impl ParentCall {
    /// As one word, which is 0 for none.
    #[inline(always)]
    pub fn pack(parent: Option<Self>) -> u64 {
        parent.map_or(0, |it| u64::from(it.number) << 16 | it.call as u64)
    }

    /// The inverse of [`Self::pack`].
    #[inline]
    pub fn unpack(word: u64) -> Option<Self> {
        let (call, number) = (
            *Call::ALL.get(usize::from(word as u16))?,
            (word >> 16) as u32,
        );
        (number != 0).then_some(Self { call, number })
    }
}

/// What the kernel said of a file that was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileStatus {
    /// Its `st_dev`.
    pub device: u64,
    /// Its inode.
    pub inode: u64,
    /// When it was created, since the Unix epoch; 0 if the kernel did not say.
    pub birth_ns: u64,
    /// Its mount's number in `/proc/PID/mountinfo`; 0 if the kernel did not say.
    pub mount: u64,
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
    /// What only some kinds of call have to say.
    pub detail: Option<Detail>,
}

impl Begin {
    /// Whether it reads its file and writes its other file, and so becomes two events.
    #[inline(always)]
    pub fn is_copy(&self) -> bool {
        self.op == Op::Read && self.other_file.is_some()
    }
}

/// The [`Begin`] of a read or write whose offset and length are known, and that has no other
/// details. Most calls are such, so it has a fixed layout that takes three stores to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimpleTransfer {
    /// The function.
    pub call: Call,
    /// What it does.
    pub op: Op,
    /// The offset, or [`Self::NO_OFFSET`].
    pub offset: u64,
    /// The length asked for.
    pub requested: u32,
}

impl SimpleTransfer {
    /// For a device that has no position. The kernel's offsets are signed, so no file has this one.
    pub const NO_OFFSET: u64 = u64::MAX;

    /// What the field `offset` means.
    #[inline(always)]
    pub fn offset_of(field: u64) -> Option<u64> {
        Some(field).filter(|it| *it != Self::NO_OFFSET)
    }
}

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
    /// It goes on in the background until a [`ProcessEvent::Completed`] with this ticket.
    Submitted(u64),
    /// It is not to be logged after all, as when the file opened turns out to be a pipe.
    Withdrawn,
    /// It is a library's, and goes on until an [`Exit`] in this segment or another.
    Entered,
}

/// The return of a library's call, with what could not be asked of the library before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exit<'a> {
    /// How it turned out.
    pub outcome: Outcome,
    /// As in [`Begin`], which this replaces.
    pub requested: Option<u64>,
    /// The same.
    pub detail: Option<Detail>,
    /// As [`End::Submitted`], if its work goes on in the background.
    pub ticket: Option<u64>,
    /// The file, with its object. It replaces the one in [`Begin`].
    pub file: Option<u32>,
    /// Empty, or as [`argument_kind`](crate::argument_kind) describes.
    pub arguments: &'a [u8],
}

/// One decoded record.
#[derive(Clone, Debug)]
pub enum Record<'a> {
    /// Sets who makes the records that follow.
    Context(Context),
    /// Sets the call of this layer that the calls that follow are, or are part of. There is none
    /// after a [`Context`]. The number is that of its file, if it is on an object.
    ParentCall(Layer, Option<ParentCall>, Option<u32>),
    /// Ends the thread's call of this layer, which began and returned at these times.
    Exit(Layer, [u64; 2], Exit<'a>),
    /// Says what the file with this number is.
    FileStatus(u32, FileStatus),
    /// Defines the next file, perhaps with an [`ObjectDescription`](crate::ObjectDescription).
    File(&'a [u8]),
    /// Defines the next module.
    Module(Module<'a>),
    /// Defines the next module as a runtime's function.
    RuntimeCode(RuntimeCode<'a>),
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
    ProcessEvent(u64, ProcessEvent<'a>),
    /// Part of a span, or a collector's record.
    SpanRecord(SpanRecord<'a>),
}
