//! What the rules look at: one function's calls from one place, sorted into classes.

use wakeline_model::{Call, Layer, LeftOutKind, Op, PathId, ProcessId};
use wakeline_summary::{Amount, Spent, Turns};

use crate::caller::Caller;
use crate::library_time::{LibraryTime, Work};
use crate::library_use::{LibraryUse, MpiUse, ObjectUse};
use crate::load::{BLOCK_BYTES, Load};
use crate::position::Position;
use crate::traffic::{SlowTarget, Traffic};

/// From here on, a request's fixed cost is slight beside that of its bytes.
pub(super) const LARGE_BYTES: u64 = 64 << 10;
pub(super) const TINY_FILE_BYTES: u64 = 16 << 10;
/// A sync's fixed cost is taken to equal that of storing this much, which must be stored anyway.
pub(super) const BYTES_WORTH_A_SYNC: f64 = (1 << 20) as f64;

/// Each nanosecond of a call is in at most one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// A transfer of less than a block that goes on from the last.
    Small,
    /// One of that size whose predecessor is not known.
    SmallUnplaced,
    /// A transfer that is neither small nor large, and goes on from the last.
    Medium,
    /// A transfer that is not large, and skips as far as the last did.
    Stride,
    /// One that skips any other distance.
    Jump,
    /// A large transfer that starts on a block.
    Large,
    /// A large transfer that starts inside a block, where the last ended.
    Misaligned,
    /// One that starts inside any other block.
    MisalignedJump,
    /// A read of bytes that its thread has just read.
    Reread,
    /// An open, with its lookups and its close, of a file of which little was then used.
    TinyOpen,
    /// The first transfer of such an open.
    TinyTransfer,
    /// Any other open that keeping the file open would spare.
    Open,
    /// An open or a lookup of a name that does not exist.
    Missing,
    /// A call that moved no bytes and succeeded. Of a listing, only the first call.
    Plain,
    /// A transfer whose time is with its open, as [`Self::TinyTransfer`].
    Held,
    /// A lock call that had to wait.
    Blocked,
    /// One that found the lock taken, and did not wait.
    Refused,
    /// A page fault on a mapped file.
    Fault,
    /// A call that took far longer than its like.
    Stalled,
    /// A library's call that is judged by its [`LibraryUse`].
    Library,
    /// Anything else.
    Other,
}

impl Class {
    pub(super) const COUNT: usize = Self::Other as usize + 1;

    /// All that a read or a write can be, apart from [`Self::Reread`].
    pub(super) const TRANSFERS: &[Self] = &[
        Self::Small,
        Self::SmallUnplaced,
        Self::Medium,
        Self::Stride,
        Self::Jump,
        Self::Large,
        Self::Misaligned,
        Self::MisalignedJump,
        Self::Other,
    ];

    /// All whose time goes if the calls are not made. A stall or a wait might only move.
    pub(super) const SPARABLE: &[Self] = &[
        Self::Small,
        Self::SmallUnplaced,
        Self::Medium,
        Self::Stride,
        Self::Jump,
        Self::Large,
        Self::Misaligned,
        Self::MisalignedJump,
        Self::Reread,
        Self::TinyOpen,
        Self::TinyTransfer,
        Self::Open,
        Self::Missing,
        Self::Plain,
        Self::Held,
        Self::Library,
        Self::Other,
    ];
}

/// The shares of some transfers that covered bytes again.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Repeats {
    pub(super) of_bytes: f64,
    pub(super) of_time: f64,
    /// How many runs of consecutive transfers did so.
    pub(super) ranges: f64,
    /// Whether the run had too many ranges to compare them all.
    pub(super) is_sampled: bool,
}

/// The rank that spent longest on its own transfers, against the rest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Imbalance {
    pub(super) rank: u32,
    pub(super) ranks: u64,
    /// A file on which it spent long.
    pub(super) path: PathId,
    pub(super) slowest: Load,
    /// The mean of the other ranks.
    pub(super) other: Load,
    /// Its usual call's time over theirs.
    pub(super) slowdown: f64,
    /// The storage target that holds that file, if that is to blame.
    pub(super) target: Option<SlowTarget>,
}

/// The files of a group.
pub(super) struct Files {
    pub(super) count: Amount,
    /// All or a sample of them, costliest first.
    pub(super) paths: Vec<PathId>,
    /// The bytes that the whole run read from all of them.
    pub(super) bytes_read: f64,
    /// The bytes that it wrote to them.
    pub(super) bytes_written: f64,
    /// Whether several ranks used most of them.
    pub(super) are_shared: bool,
    /// All or a sample of them by their last names, each with its share of the time.
    pub(super) shares: Vec<(PathId, f64)>,
    /// The share of the time on files that the run made and removed.
    pub(super) scratch: f64,
    /// The same on files that were opened for such calls to be synchronous, and to be direct.
    pub(super) synchronous: f64,
    pub(super) direct: f64,
    /// How often any line opened, synced and removed them.
    pub(super) opens: f64,
    pub(super) syncs: f64,
    pub(super) removals: f64,
}

/// The time of all transfers of a kind in large, aligned requests, to compare others with.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Baseline {
    /// Nanoseconds a byte, on the group's costliest file.
    pub(super) on_file: Option<f64>,
    /// The same, on the files under the same top folder, which stands for the file system.
    pub(super) nearby: Option<f64>,
}

pub(super) struct CallGroup {
    pub(super) call: Call,
    pub(super) is_collective: bool,
    /// Its site, or its family of files, if it is made of events.
    pub(super) place: Option<u32>,
    /// The costliest.
    pub(super) position: Position,
    /// One of those that made the calls.
    pub(super) process: Option<ProcessId>,
    /// What the calls were on, if not on files.
    pub(super) channel: Option<LeftOutKind>,
    pub(super) caller: Caller,
    pub(super) has_several_processes: bool,
    /// By class: what no finding has claimed yet.
    pub(super) unclaimed: [Load; Class::COUNT],
    /// All classes, claimed or not.
    pub(super) total: Load,
    /// The kernel-level transfers beneath an MPI-IO call.
    pub(super) beneath: Load,
    pub(super) library: LibraryUse,
    pub(super) files: Files,
    /// How many pairs of a process and a file its successful opens, lookups or syncs were on.
    pub(super) distinct: f64,
    /// Of reads, what their process had read; of writes, what another rank had written.
    pub(super) repeats: Repeats,
    /// Whether its loads were judged from a sample of the calls.
    pub(super) is_sampled: bool,
    /// The size that its alignment is judged by.
    pub(super) block_bytes: f64,
    /// Of writes, what only replaced a version that nothing needed.
    pub(super) rewrites: Repeats,
    /// What the program took of a stream's reads; 0 if that is not known.
    pub(super) used_bytes: f64,
    pub(super) around: LibraryTime,
    /// The time that its line slept.
    pub(super) asleep: Spent,
    pub(super) baseline: Baseline,
    pub(super) imbalance: Option<Imbalance>,
    /// The job's ranks took turns, and these are its costliest transfers.
    pub(super) turns: Option<Turns>,
    /// Of those of its files that ranks share.
    pub(super) traffic: Vec<Traffic>,
    /// Its calls are small independent ones that HDF5 makes for itself.
    pub(super) is_hdf5_metadata: bool,
}

impl CallGroup {
    /// The unclaimed calls of some classes.
    pub(super) fn load(&self, classes: &[Class]) -> Load {
        let loads = classes.iter().map(|class| self.unclaimed[*class as usize]);
        loads.sum()
    }

    /// Takes a share of a class away from later rules.
    pub(super) fn claim(&mut self, class: Class, share: f64) {
        let load = &mut self.unclaimed[class as usize];
        *load = load.times(1.0 - share.clamp(0.0, 1.0));
    }

    /// Takes a share of all that would go with its calls.
    pub(super) fn claim_all(&mut self, share: f64) {
        Class::SPARABLE
            .iter()
            .for_each(|class| self.claim(*class, share));
        Work::ALL
            .iter()
            .for_each(|work| self.around.claim(*work, share));
    }

    /// The whole cost of its I/O to the run.
    pub(super) fn waited_ns(&self) -> f64 {
        self.total.waited_ns + self.around.total_ns()
    }

    /// The share of its opens or lookups that are of a file that the process has met before.
    pub(super) fn repeated_names(&self) -> f64 {
        // `distinct` is an estimate, whose error must not pass for repeats.
        const LEAST: f64 = 0.25;
        let share = 1.0 - self.distinct / self.total.calls.max(1.0);
        if share >= LEAST { share } else { 0.0 }
    }

    /// The share of its reads or writes that repeat earlier ones.
    pub(super) fn repeated_share(&self) -> f64 {
        let (again, rest) = (self.load(&[Class::Reread]), self.load(Class::TRANSFERS));
        match self.is_write() {
            true => self.rewrites.of_bytes,
            false => {
                (again.bytes + rest.bytes * self.repeats.of_bytes) / (again + rest).bytes.max(1.0)
            }
        }
    }

    pub(super) fn is_write(&self) -> bool {
        self.call.op == Op::Write
    }

    /// Whether it reads or writes, and waits for no other rank meanwhile.
    pub(super) fn is_own_transfer(&self) -> bool {
        matches!(self.call.op, Op::Read | Op::Write) && !self.is_collective
    }

    /// Whether several processes make its calls, on files that they share.
    pub(super) fn is_shared(&self) -> bool {
        self.has_several_processes && self.files.are_shared
    }

    pub(super) fn is_mpiio(&self) -> bool {
        self.call.layer == Layer::MpiIo
    }

    /// What it asked of datasets or variables, and its unclaimed calls.
    pub(super) fn objects(&self) -> Option<(&ObjectUse, Load)> {
        match &self.library {
            LibraryUse::Objects(used) => Some((used, self.load(&[Class::Library]))),
            _ => None,
        }
    }

    /// For transfers through MPI-IO.
    pub(super) fn mpi(&self) -> Option<MpiUse> {
        let is_transfer = self.is_mpiio() && matches!(self.call.op, Op::Read | Op::Write);
        match self.library {
            LibraryUse::Mpi(file) if is_transfer => Some(file),
            LibraryUse::None if is_transfer => Some(MpiUse::default()),
            _ => None,
        }
    }

    /// Whether MPI-IO makes many system calls, none large, for each of its calls.
    pub(super) fn is_cut(&self) -> bool {
        const MIN_PIECES: f64 = 4.0;
        self.beneath.calls >= self.total.calls * MIN_PIECES
            && self.beneath.mean_bytes() < LARGE_BYTES as f64
            && self.beneath.are_many()
    }

    /// Whether most of its transfers with a known predecessor skip.
    pub(super) fn mostly_skips(&self) -> bool {
        let in_order = self.load(&[Class::Small, Class::Medium]);
        self.load(&[Class::Stride, Class::Jump]).calls > in_order.calls
    }

    /// The part of some transfers' time that large requests for the same bytes would not take.
    ///
    /// Where the run has no large requests to go by, or they were slower, a call's fixed cost is
    /// taken to equal that of moving one block.
    pub(super) fn overhead_ns(&self, load: Load) -> f64 {
        let fixed_bytes = load.calls * BLOCK_BYTES as f64;
        let modelled = load.ns / (load.bytes + fixed_bytes).max(1.0);
        let ns_a_byte = self.baseline.nearby.map_or(modelled, |it| it.min(modelled));
        load.ns - load.bytes * ns_a_byte
    }
}
