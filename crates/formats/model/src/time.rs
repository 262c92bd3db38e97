//! How threads spent their time, summed in intervals.

use std::ops::Range;

use wakeline_calls::named;

use crate::{NameId, PathId, ProcessId, StackId};

named! {
    /// What a thread was seen doing. The three groups are three views of the same time: recorded
    /// calls, samples of the thread's time on a core, and the scheduler's own sums.
    Doing {
        /// A call on a file that is an event.
        FileCall = "file_call",
        /// The same, inside a library call.
        NestedFileCall = "nested_file_call",
        /// A call of MPI-IO, with everything inside it.
        LibraryCall = "library_call",
        /// The same, where the call is collective.
        CollectiveCall = "collective_call",
        /// The outermost call of HDF5, netCDF or PnetCDF, with everything inside it.
        ObjectCall = "object_call",
        /// The same, where it made a collective call.
        CollectiveObjectCall = "collective_object_call",
        /// A call on a pipe, socket, terminal or excluded file, without the waiting. Also one that
        /// submits or awaits asynchronous requests on files.
        OtherCall = "other_call",
        /// Waiting for another thread or process: a join, futex, pipe, `wait` or `poll`.
        Waiting = "waiting",
        /// Waiting on a socket whose other end is on this machine.
        WaitingLocally = "waiting_locally",
        /// Waiting on any other socket.
        WaitingRemotely = "waiting_remotely",
        /// Waiting for a time to pass, or for the user.
        Sleeping = "sleeping",

        /// A sample outside recorded calls.
        Running = "running",
        /// A sample inside a recorded call, or the recorder.
        RunningInCall = "running_in_call",
        /// A sample in a fault on a mapped file. Its count is the bytes faulted in.
        Faulting = "faulting",

        /// On a core.
        OnCore = "on_core",
        /// Ready, with no core.
        Runnable = "runnable",
        /// Neither.
        Blocked = "blocked",
        /// Neither, in a stretch with major page faults.
        BlockedFaulting = "blocked_faulting",

        /// No time, but word that from here on some of the process's threads give no samples.
        Unsampled = "unsampled",
    }
}

/// One thread's time in one [`interval`], for one kind of [`Doing`].
///
/// Several slices can have the same key, and are then added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeSlice {
    /// The process.
    pub process: ProcessId,
    /// The thread.
    pub tid: u32,
    /// When the interval begins.
    pub start_ns: u64,
    /// How long the interval is.
    pub length_ns: u64,
    /// What the thread did.
    pub doing: Doing,
    /// The callers. File calls are not told apart by stack, and have that of the largest transfer.
    pub stack: Option<StackId>,
    /// The file, likewise.
    pub path: Option<PathId>,
    /// The name of the innermost span that the thread was in. The scheduler's sums have none.
    pub span: Option<NameId>,
    /// That span's round.
    pub round: Option<u64>,
    /// For how long; `None` for a call that began in the interval and never returned.
    pub ns: Option<u64>,
    /// The bytes that go with it.
    pub bytes: u64,
}

/// The interval that holds a moment of a run: 4 ms long in the run's first second, and then 128 to
/// each doubling of its age, so that a day has only 2,400.
pub fn interval(at_ns: u64) -> Range<u64> {
    let length_ns = 1 << ((at_ns | 1 << 29).ilog2() - 7);
    let start_ns = at_ns & !(length_ns - 1);
    start_ns..start_ns.saturating_add(length_ns)
}
