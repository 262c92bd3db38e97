//! What a group's calls asked of a library: of its objects, or of a file that ranks share.

use wakeline_model::{Layer, Object, PathId};

use crate::geometry::{bytes_of, is_compressed};
use crate::load::{BLOCK_BYTES, Load};
use crate::position::Position;

/// Calls on datasets or variables that are laid out alike.
pub(super) struct ObjectUse {
    /// One of them.
    pub(super) object: Object,
    /// That of the function that the program called.
    pub(super) layer: Layer,
    /// The pairs of a process and one of them.
    pub(super) objects: f64,
    /// How often any line opened them.
    pub(super) opens: f64,
    /// The box around the commonest selection, and whether that fills it.
    pub(super) moved_box: Vec<u64>,
    pub(super) is_box: bool,
    /// Whether that selection gives its own lengths, as one of the whole object does not.
    pub(super) is_selected: bool,
    /// Sums of the calls' footprints.
    pub(super) pieces: f64,
    pub(super) chunks: f64,
    pub(super) span_bytes: f64,
    /// The chunks, counted once for each process.
    pub(super) distinct_chunks: f64,
    /// The calls that began in the same chunk as their thread's last.
    pub(super) returns: f64,
    /// The kernel's transfers in the calls' own direction.
    pub(super) kernel: Load,
    pub(super) uses_mpiio: bool,
    /// It is known from counters: its shape is a lower bound, and its filters and cache are unknown.
    pub(super) is_counted: bool,
}

/// Costs are compared in bytes: as many as could be copied in the same time.
impl ObjectUse {
    /// Finding a chunk and mapping a selection to it takes HDF5 a few microseconds.
    pub(super) const CHUNK_COST: f64 = (8 << 10) as f64;
    /// So does a call of any size.
    pub(super) const CALL_COST: f64 = (16 << 10) as f64;
    /// Stepping to the next piece of a selection takes some tens of nanoseconds.
    pub(super) const PIECE_COST: f64 = 128.0;

    /// What it costs to bring in or store one byte.
    pub(super) fn byte_cost(&self) -> f64 {
        if is_compressed(&self.object) {
            8.0
        } else {
            1.0
        }
    }

    pub(super) fn chunk_bytes(&self) -> f64 {
        bytes_of(&self.object, &self.object.chunk)
    }

    pub(super) fn object_bytes(&self) -> f64 {
        bytes_of(&self.object, &self.object.shape)
    }

    /// The bytes that came from the kernel or went to it, before compression.
    pub(super) fn stored_bytes(&self) -> f64 {
        match self.object.filters.is_empty() {
            true => self.kernel.bytes,
            // A filtered chunk is moved whole, in one call.
            false => self.kernel.calls.min(self.chunks) * self.chunk_bytes(),
        }
    }

    /// The cost of those, and of the system calls.
    pub(super) fn storage_cost(&self) -> f64 {
        self.stored_bytes() * self.byte_cost() + self.kernel.calls * BLOCK_BYTES as f64
    }

    /// The whole cost of the calls.
    pub(super) fn cost(&self, load: Load) -> f64 {
        (load.calls * Self::CALL_COST + self.chunks * Self::CHUNK_COST)
            + (self.pieces * Self::PIECE_COST + load.bytes + self.storage_cost())
    }

    pub(super) fn noun(&self) -> &'static str {
        match self.layer {
            Layer::Hdf5 => "dataset",
            _ => "variable",
        }
    }
}

/// How a file was opened and viewed through MPI-IO.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MpiUse {
    /// The library is Open MPI's own MPI-IO, and not ROMIO.
    pub(super) is_ompio: bool,
    /// The pieces of the finest view with holes that the file had.
    pub(super) piece_bytes: Option<u64>,
    /// How many pieces their views cut the group's collective transfers into.
    pub(super) pieces: f64,
    /// The most ranks that had it open together.
    pub(super) ranks: u32,
    /// The job's ranks for each of its hosts.
    pub(super) ranks_a_host: f64,
}

impl MpiUse {
    /// Among two ranks, Open MPI's own MPI-IO lets each move a collective call's pieces one by one.
    pub(super) fn never_joins(&self) -> bool {
        self.is_ompio && self.ranks <= 2
    }

    /// What a collective call spends on sorting and exchanging one piece, summed over ranks. By
    /// default a host has one aggregator, and all its ranks wait while that takes the pieces in turn.
    pub(super) fn collective_piece_ns(&self, is_write: bool) -> f64 {
        // The aggregator's time for one, as measured on one host.
        let piece_ns = match (self.is_ompio && !self.never_joins(), is_write) {
            (true, _) => 1400.0,
            (false, true) => 350.0,
            (false, false) => 800.0,
        };
        piece_ns * self.ranks_a_host.min(self.ranks.into()).max(2.0)
    }
}

/// The waiting in a job's collective calls for ranks that had not reached them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lateness {
    /// The one that caused most of it, with the share that it caused and its late arrivals,
    /// which are 0 if they are not known.
    pub(super) rank: u32,
    pub(super) share: f64,
    pub(super) arrivals: f64,
    pub(super) ranks: u32,
    /// Where it spent most time beyond what the others did there.
    pub(super) line: Option<Position>,
    /// The share of the waiting that is neither for its I/O, which other rules judge, nor for a core.
    pub(super) own_fault: f64,
    /// The rest of the collective calls' time, summed over ranks.
    pub(super) moving_ns: f64,
    pub(super) path: PathId,
}

/// What is known of a library's calls, beyond their times.
#[derive(Default)]
pub(super) enum LibraryUse {
    #[default]
    None,
    Objects(Box<ObjectUse>),
    /// The end of netCDF's define mode, with the bytes that the kernel read and wrote for it.
    Definitions([f64; 2]),
    Mpi(MpiUse),
    Lateness(Lateness),
}
