//! The records of the modules that measure I/O. Times are seconds from the start of the job.

use crate::Module;

/// The rank of a record that sums those of every rank.
pub const ALL_RANKS: i64 = -1;

/// One module's counters for one file or object, in the layout of the module's newest version.
///
/// [`counters`](crate::counters) has the positions. A counter of -1 was not measured, and a
/// timestamp of 0 means never.
#[derive(Clone, Debug, PartialEq)]
pub struct CounterRecord {
    /// The module.
    pub module: Module,
    /// The id of its name.
    pub id: u64,
    /// The rank, or [`ALL_RANKS`].
    pub rank: i64,
    /// The integer counters.
    pub integers: Vec<i64>,
    /// The floating-point counters.
    pub floats: Vec<f64>,
    /// What only some modules' records have.
    pub extra: Extra,
}

/// The part of a [`CounterRecord`] that is no counter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extra {
    /// Nothing.
    #[default]
    None,
    /// The id of the file that holds an HDF5 dataset or a PnetCDF variable; 0 if unknown.
    File(u64),
    /// Where a DFS file or a DAOS object is.
    Daos {
        /// The pool's UUID.
        pool: [u8; 16],
        /// The container's UUID.
        container: [u8; 16],
        /// A DAOS object's id, high half first.
        object: Option<(u64, u64)>,
    },
    /// MDHIM's operations on each server.
    Servers(Vec<i64>),
}

impl CounterRecord {
    /// A record with every counter of `module` at 0.
    pub fn new(module: Module, id: u64, rank: i64) -> Self {
        let names = module.counter_names();
        Self {
            module,
            id,
            rank,
            integers: vec![0; names.map_or(0, |names| names.integers.len())],
            floats: vec![0.0; names.map_or(0, |names| names.floats.len())],
            extra: Extra::None,
        }
    }

    /// The integer counter with this full name, such as `POSIX_READS`.
    pub fn integer(&self, name: &str) -> Option<i64> {
        let mut names = self.module.counter_names()?.integers.iter();
        self.integers
            .get(names.position(|it| *it == name)?)
            .copied()
    }

    /// The floating-point counter with this full name, such as `POSIX_F_READ_TIME`.
    pub fn float(&self, name: &str) -> Option<f64> {
        let mut names = self.module.counter_names()?.floats.iter();
        self.floats.get(names.position(|it| *it == name)?).copied()
    }
}

/// The start of one rank's trace of one file. Its writes follow it, and then its reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DxtHead {
    /// The id of the file's name.
    pub id: u64,
    /// The rank.
    pub rank: i64,
    /// The machine that the rank ran on.
    pub host: Vec<u8>,
    /// How many writes follow.
    pub writes: u64,
    /// How many reads follow those.
    pub reads: u64,
}

/// Which way a [`Segment`] moved its bytes, in the order that a log stores them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// Into the file.
    Write,
    /// Out of it.
    Read,
}

/// One traced read or write.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Segment {
    /// Where in the file it began; -1 if unknown.
    pub offset: i64,
    /// The bytes that it moved.
    pub length: i64,
    /// When it began.
    pub start: f64,
    /// When it ended.
    pub end: f64,
    /// The thread's `pthread_self()`, in logs from releases after 3.5.0.
    pub thread: Option<u64>,
}

/// The bytes that one rank moved through one interface, over time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heatmap {
    /// The id of its name, such as `heatmap:POSIX`.
    pub id: u64,
    /// The rank.
    pub rank: i64,
    /// The length of each bin, in seconds.
    pub bin_width: f64,
    /// Bytes written in each bin.
    pub written: Vec<i64>,
    /// Bytes read in each bin. It is as long as `written`.
    pub read: Vec<i64>,
}
