//! What inputs that count calls, rather than list them, know of each file.

use crate::{CallId, Layer, ObjectId, PathId, ProcessId, Selection, StackId};

/// The calls on one file at one layer, by one process or by all ranks together.
///
/// These are the whole truth about the file. The input's events, if it has any, are some of the
/// same calls again: see [`Transfers::traced`]. `None` means not measured.
#[derive(Clone, Debug, PartialEq)]
pub struct FileCounters {
    /// The file.
    pub path: PathId,
    /// The process; `None` if every rank used the file and only their sum was kept.
    pub process: Option<ProcessId>,
    /// The interface. STDIO's calls and bytes are the program's, before any buffering.
    pub layer: Layer,
    /// Whether these calls carried out MPI-IO calls, whose time includes theirs.
    pub beneath_mpiio: bool,
    /// Opens, without duplications of a descriptor.
    pub opens: u64,
    /// Duplications of a descriptor.
    pub dups: Option<u64>,
    /// Seeks.
    pub seeks: Option<u64>,
    /// Lookups of the file's attributes.
    pub stats: Option<u64>,
    /// Waits for storage; for STDIO, flushes. Their time is part of the writes'.
    pub syncs: Option<u64>,
    /// Mappings into memory.
    pub maps: Option<u64>,
    /// Renames of this file to another name.
    pub renames: Option<u64>,
    /// Changes of the MPI file view.
    pub views: Option<u64>,
    /// The time of all calls but reads, writes and syncs.
    pub metadata_ns: u64,
    /// The reads.
    pub reads: Transfers,
    /// The writes.
    pub writes: Transfers,
    /// The block size that `misaligned` was judged by.
    pub alignment_bytes: Option<u64>,
    /// Reads and writes whose offset was no multiple of it.
    pub misaligned: Option<u64>,
    /// From the start of the first call to the end of the last, counted from the start of the run.
    pub period_ns: Option<(u64, u64)>,
    /// How the ranks differed; only where `process` is `None`.
    pub balance: Option<RankBalance>,
}

impl FileCounters {
    /// No call on `path`, and nothing optional measured.
    pub fn new(path: PathId, process: Option<ProcessId>, layer: Layer) -> Self {
        Self {
            path,
            process,
            layer,
            beneath_mpiio: false,
            opens: 0,
            dups: None,
            seeks: None,
            stats: None,
            syncs: None,
            maps: None,
            renames: None,
            views: None,
            metadata_ns: 0,
            reads: Transfers::default(),
            writes: Transfers::default(),
            alignment_bytes: None,
            misaligned: None,
            period_ns: None,
            balance: None,
        }
    }

    /// The time of all its calls.
    pub fn duration_ns(&self) -> u64 {
        let transfers = self.reads.all.duration_ns;
        let transfers = transfers.saturating_add(self.writes.all.duration_ns);
        transfers.saturating_add(self.metadata_ns)
    }
}

/// The calls of HDF5 or PnetCDF on one object, or on a file as a whole. Their bytes and their time
/// are in the layers beneath again.
#[derive(Clone, Debug, PartialEq)]
pub struct LibraryCounters {
    /// The dataset or variable.
    pub object: Option<ObjectId>,
    /// How many elements that has, or one of its records; 0 for a file. Counters keep no shape.
    pub elements: u64,
    /// Whether some calls only queued their data, for a wait to move.
    pub is_queued: bool,
    /// The calls. Flushes are its syncs.
    pub calls: FileCounters,
    /// Changes of define mode, and waits for non-blocking calls. Their time is metadata's.
    pub other_calls: u64,
    /// The commonest selections of reads and writes together, each with how many had it.
    pub selections: Vec<(Selection, u64)>,
}

/// Some calls, with the bytes that they moved and the time that they took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallSums {
    /// How many calls.
    pub calls: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Their time, summed over processes.
    pub duration_ns: u64,
}

impl CallSums {
    /// Adds `other`, saturating.
    pub fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
    }
}

/// The reads, or the writes, of a [`FileCounters`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transfers {
    /// All of them.
    pub all: CallSums,
    /// Those that the input also holds as events.
    pub traced: CallSums,
    /// The time of the longest.
    pub longest_ns: Option<u64>,
    /// How many fell in each class of [`Self::SIZE_LIMITS`].
    pub sizes: Option<[u64; 10]>,
    /// How many began at or past the end of the one before.
    pub sequential: Option<u64>,
    /// How many of those began exactly at its end.
    pub consecutive: Option<u64>,
    /// One past the highest byte moved.
    pub extent: Option<u64>,
    /// How many were collective, split ones included; `None` outside MPI-IO.
    pub collective: Option<u64>,
    /// From the start of the first to the end of the last, counted from the start of the run.
    pub period_ns: Option<(u64, u64)>,
}

impl Transfers {
    /// The most bytes that a call of each size class moves.
    pub const SIZE_LIMITS: [u64; 10] = [
        100,
        1 << 10,
        10 << 10,
        100 << 10,
        1 << 20,
        4 << 20,
        10 << 20,
        100 << 20,
        1 << 30,
        u64::MAX,
    ];

    /// Those that no event stands for.
    pub fn untraced(&self) -> CallSums {
        CallSums {
            calls: self.all.calls.saturating_sub(self.traced.calls),
            bytes: self.all.bytes.saturating_sub(self.traced.bytes),
            duration_ns: self.all.duration_ns.saturating_sub(self.traced.duration_ns),
        }
    }
}

/// How the ranks that shared a file differed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RankBalance {
    /// The rank that spent least time on it.
    pub fastest: RankShare,
    /// The rank that spent most.
    pub slowest: RankShare,
    /// The variance of the ranks' bytes.
    pub bytes_variance: Option<f64>,
}

/// One rank's part in a shared file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RankShare {
    /// The rank.
    pub rank: u32,
    /// The bytes that it read and wrote.
    pub bytes: u64,
    /// The time of its calls.
    pub duration_ns: u64,
}

/// The bytes that one process moved at one layer, over time, whatever the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Activity {
    /// The process.
    pub process: ProcessId,
    /// The interface.
    pub layer: Layer,
    /// The length of each interval. The first begins with the run.
    pub interval_ns: u64,
    /// Bytes read in each interval.
    pub bytes_read: Vec<u64>,
    /// Bytes written in each interval.
    pub bytes_written: Vec<u64>,
}

/// One process's calls of one function on one file from one stack: the sums of such events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallTally {
    /// The process.
    pub process: ProcessId,
    /// The file.
    pub path: PathId,
    /// The function.
    pub call: CallId,
    /// The callers.
    pub stack: Option<StackId>,
    /// Whether MPI-IO calls caused these.
    pub beneath_mpiio: bool,
    /// How many they were.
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

/// A way of looking at a run that some formats cannot supply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum View {
    /// Stacks, and so source lines.
    Sites,
    /// Single calls.
    Events,
    /// Spans, and what the collectors record.
    Spans,
}
