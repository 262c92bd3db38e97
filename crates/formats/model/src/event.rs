//! One I/O call.

use crate::{CallId, Detail, NameId, PathId, ProcessId, StackId};

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$about:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($(#[$about])* $variant,)*
        }

        impl $type {
            /// Every value, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word used in logs and in output. It never changes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The inverse of [`Self::name`].
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }
    };
}
pub(crate) use named;

named! {
    /// The interface through which the program made a call.
    Layer {
        /// Descriptors and paths.
        Posix = "posix",
        /// `FILE` streams. Such an event is the system call that the stream made; it does not
        /// appear again at the POSIX layer.
        Stdio = "stdio",
        /// MPI's file interface. The POSIX calls that carry such a call out are events too.
        MpiIo = "mpiio",
    }
}

named! {
    /// What a call does, whatever its name.
    Op {
        /// Opens or creates a file, or opens a directory.
        Open = "open",
        /// Closes a descriptor, stream or directory.
        Close = "close",
        /// Moves bytes out of a file.
        Read = "read",
        /// Moves bytes into a file.
        Write = "write",
        /// Sets or asks for the file position.
        Seek = "seek",
        /// Looks up a file's attributes, permissions or link target.
        Stat = "stat",
        /// Waits for data to reach storage.
        Sync = "sync",
        /// Sets a file's size.
        Truncate = "truncate",
        /// Reserves or frees a file's blocks.
        Allocate = "allocate",
        /// Renames a file.
        Rename = "rename",
        /// Removes a name.
        Unlink = "unlink",
        /// Makes a hard or symbolic link.
        Link = "link",
        /// Makes a directory.
        Mkdir = "mkdir",
        /// Removes a directory.
        Rmdir = "rmdir",
        /// Lists a directory.
        Readdir = "readdir",
        /// Duplicates a descriptor.
        Dup = "dup",
        /// Maps a file into memory.
        Map = "map",
        /// Changes a file's permissions, owner, times or extended attributes.
        Setattr = "setattr",
        /// Takes, tests or releases a lock on a file.
        Lock = "lock",
        /// Tells the kernel how a file will be used.
        Advise = "advise",
        /// Sets an MPI file view.
        View = "view",
        /// Anything else, including operations named by a later release.
        Other = "other",
    }
}

/// A function that programs call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// Its name, such as `pwrite64`.
    pub name: String,
    /// The interface it belongs to.
    pub layer: Layer,
    /// What it did. One name can have several entries: `fclose` may write, and then closes.
    pub op: Op,
}

/// One MPI-IO call of a process, as named by its own event and by the events that it caused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MpiCall {
    /// The function.
    pub call: CallId,
    /// Counts the process's MPI-IO calls from 1.
    pub number: u32,
}

/// One I/O call on one file. A field is `None` where it does not apply or was not measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// When the call began, counted from the start of the run.
    pub start_ns: u64,
    /// How long it took; `None` if it never returned, or has not yet.
    pub duration_ns: Option<u64>,
    /// The calling process.
    pub process: ProcessId,
    /// The calling thread, as the kernel numbers it.
    pub tid: u32,
    /// The function called.
    pub call: CallId,
    /// The file.
    pub path: PathId,
    /// The new name of a rename or link, or the other end of a copy.
    pub other_path: Option<PathId>,
    /// The callers; `None` if stacks were off.
    pub stack: Option<StackId>,
    /// Where a read, write, mapping or allocation began, or where a seek ended.
    pub offset: Option<u64>,
    /// The bytes that a finished read or write moved: 0 if it failed.
    pub bytes: Option<u64>,
    /// The length that the program asked to move, map, allocate or truncate to.
    pub requested: Option<u64>,
    /// The error, or 0.
    pub errno: u32,
    /// The `O_*` flags of an open.
    pub flags: Option<u32>,
    /// Calls on the same stream that its buffer served since the stream's previous event.
    pub buffered_calls: u64,
    /// At the MPI-IO layer, this call itself; at another, the MPI-IO call that caused it.
    pub mpi_call: Option<MpiCall>,
    /// The name of the innermost span that the thread was in.
    pub span: Option<NameId>,
    /// What only some kinds of call have to say.
    pub detail: Option<Detail>,
}
