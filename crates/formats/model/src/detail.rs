//! What only some kinds of call have to say.

/// The rest of an [`Event`](crate::Event).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// On any event of a stream's descriptor.
    Stream(StreamUse),
    /// On a POSIX open that may create its file.
    Create {
        /// The permissions asked for, before the umask.
        mode: u32,
    },
    /// On an `MPI_File_open` that succeeded.
    MpiOpen {
        /// The size of its communicator.
        ranks: u32,
        /// Its `MPI_MODE_*` bits.
        mode: u32,
        /// Whether it was given an info object.
        has_hints: bool,
    },
    /// On an `MPI_File_set_view`.
    MpiView {
        /// Whether it was given an info object.
        has_hints: bool,
    },
}

/// The stdio calls that succeeded on a stream since its previous event, whether or not they reached
/// the kernel. A call is counted when it returns, and so after any event that it causes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamUse {
    /// Calls that read.
    pub reads: u32,
    /// Calls that wrote.
    pub writes: u32,
    /// Calls of `fflush`.
    pub flushes: u32,
    /// Calls that set the position.
    pub seeks: u32,
    /// Calls of `fileno`.
    pub filenos: u32,
    /// The bytes that the program received.
    pub bytes_read: u64,
    /// The bytes that the program passed.
    pub bytes_written: u64,
    /// The furthest position at which one of those reads ended.
    pub read_end: u64,
}
