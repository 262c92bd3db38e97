//! Records of what happens besides I/O calls.

use super::sample::Sample;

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
    /// The process has a child that runs beside it in its memory, and so records in its name.
    SharedMemory,
    /// `wordexp` may start a shell with an environment that does not trace it.
    Substitution,
    /// A copy of HDF5, netCDF or PnetCDF could not be hooked.
    Library,
    /// A static program's system calls are not followed from here on.
    Static,
    /// A Go program's are not.
    Go,
    /// A request of an io_uring uses its file's position.
    RingPosition,
}

impl Unseen {
    /// Every value, in the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::IoUring,
        Self::Streams,
        Self::Python,
        Self::Seccomp,
        Self::Mpi,
        Self::SharedMemory,
        Self::Substitution,
        Self::Library,
        Self::Static,
        Self::Go,
        Self::RingPosition,
    ];
}

/// Stands for a pid that libc keeps to itself: that of a shell from `system` or `popen`, or of the
/// child of `daemon`.
pub const UNKNOWN_SHELL: u32 = 0;

/// The bytes that the kernel has counted as `rchar` and `wchar`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteCounts {
    pub read: u64,
    pub written: u64,
}

/// What the kernel had counted when a program was about to exit or be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelCounts {
    /// For the calling thread.
    pub thread: ByteCounts,
    /// For all the threads that the process has had.
    pub process: ByteCounts,
    /// Whether `process` may also count children that were waited for.
    pub includes_children: bool,
    /// What the recorder, libc and the loader may have read since the program started.
    pub discounted_reads: u64,
}

/// Something that happened, other than an I/O call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessEvent<'a> {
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
    /// The process has made a copy of itself, which may not have run yet. The time is from before.
    Spawned {
        /// The child, or [`UNKNOWN_SHELL`].
        pid: u32,
    },
    /// The process is in another pid namespace than its parent. What is not known is 0.
    Crossed {
        /// Its pid as its parent sees it.
        outer_pid: u32,
        /// The parent's pid.
        parent: u32,
        /// See [`ProcessKey::namespace`](crate::ProcessKey::namespace).
        parent_namespace: u32,
    },
    /// The process runs another program, or has a child run one.
    Launched(Launch<'a>),
    /// The [`ProcessEvent::Launched`] or [`ProcessEvent::Spawned`] with the same time failed.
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
        /// The same for all ranks of one launch.
        launch: u64,
        /// Its rank.
        rank: u32,
        /// The fewest that the job can have.
        size: u32,
    },
    /// The ranks have agreed which of them resolves each address.
    Addresses {
        /// Whether these are this process's to resolve, or another's.
        owned: bool,
        /// Each an [`address_key`](crate::address_key), in 8 little-endian bytes.
        keys: &'a [u8],
    },
    /// Rank 0's wall clock showed `unix_ns` at some moment between `since_ticks` and now.
    RootClock {
        /// The time since the Unix epoch.
        unix_ns: u64,
        /// When this process began to ask.
        since_ticks: u64,
    },
    /// A line of source that is in no file has been compiled.
    SourceLine {
        /// The name that frames in it will have for their file.
        file: &'a [u8],
        /// Its number, from 1.
        line: u32,
        /// Its text.
        text: &'a [u8],
    },
    /// The loader has done its work, and the kernel has counted these bytes for this thread.
    Loaded(ByteCounts),
    /// The program is at its end, unless an `exec` fails.
    Counted(KernelCounts),
    /// libc may write this many bytes where no interposer sees it.
    DiscountedWrites(u64),
    /// A descriptor is not as the recorded calls left it.
    Bypassed {
        /// Its file.
        path: &'a [u8],
        /// How far its position is from theirs; 0 if it has been closed or replaced.
        moved: u64,
    },
    /// A dataset that was made without a name has been given one.
    Linked {
        /// Its file.
        path: &'a [u8],
        /// What it was described as.
        before: &'a [u8],
        /// Its name.
        name: &'a [u8],
    },
    /// The thread begins a **stretch**: calls in which it follows a shared position in memory. Their
    /// offsets stand only if the stretch ends with none in doubt.
    StretchBegan {
        /// Its number in the spool.
        stretch: u64,
        /// Its file.
        path: &'a [u8],
    },
    /// A stretch, which may be another process's, has been held against the kernel.
    StretchEnded {
        /// Its number.
        stretch: u64,
        /// 0 if the kernel agreed, and else how many calls it had.
        doubted_calls: u64,
    },
    /// A file that was opened is on Lustre.
    Striped {
        /// Its path.
        path: &'a [u8],
        /// Numbers for each component: its start and end, the size and count of its stripes, how many
        /// targets it has, and those.
        components: &'a [u8],
    },
    /// The thread was sampled.
    Sampled(Sample),
    /// A background call finished.
    Completed {
        /// See [`End::Submitted`](crate::End::Submitted).
        ticket: u64,
        /// The bytes moved, or the negated error.
        result: i64,
    },
}
