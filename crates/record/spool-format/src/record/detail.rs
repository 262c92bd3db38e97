//! What only some kinds of call have to say.

/// The rest of a [`Begin`](crate::Begin).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// What the program did with the descriptor's stream since its previous event.
    Stream(StreamUse),
    /// The permissions that an open asks for.
    Create(u32),
    /// An `MPI_File_open` that succeeded.
    MpiOpen {
        /// The size of its communicator.
        ranks: u32,
        /// Its `MPI_MODE_*` bits.
        mode: u32,
        /// Whether it was given an info object.
        has_hints: bool,
    },
    /// Whether an `MPI_File_set_view` is given an info object.
    MpiView(bool),
}

/// Successful stdio calls, whether or not they reached the kernel.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamUse {
    pub reads: u32,
    pub writes: u32,
    pub flushes: u32,
    pub seeks: u32,
    pub filenos: u32,
    pub bytes_read: u64,
    pub bytes_written: u64,
    /// The furthest position at which a read ended.
    pub read_end: u64,
}

/// A detail travels as its kind and then its fields, padded with zeros.
pub(crate) const DETAIL_NUMBERS: usize = 9;

impl Detail {
    pub(crate) fn numbers(&self) -> [u64; DETAIL_NUMBERS] {
        let short = |kind, [a, b, c]: [u32; 3]| [kind, a, b, c, 0, 0, 0, 0, 0].map(u64::from);
        match *self {
            Self::Stream(used) => [
                0,
                used.reads.into(),
                used.writes.into(),
                used.flushes.into(),
                used.seeks.into(),
                used.filenos.into(),
                used.bytes_read,
                used.bytes_written,
                used.read_end,
            ],
            Self::Create(mode) => short(1, [mode, 0, 0]),
            Self::MpiOpen {
                ranks,
                mode,
                has_hints,
            } => short(2, [ranks, mode, has_hints.into()]),
            Self::MpiView(has_hints) => short(3, [has_hints.into(), 0, 0]),
        }
    }

    pub(crate) fn from_numbers(numbers: [u64; DETAIL_NUMBERS]) -> Option<Self> {
        let [kind, small @ .., bytes_read, bytes_written, read_end] = numbers;
        Some(match (kind, small.map(|number| number as u32)) {
            (0, [reads, writes, flushes, seeks, filenos]) => Self::Stream(StreamUse {
                reads,
                writes,
                flushes,
                seeks,
                filenos,
                bytes_read,
                bytes_written,
                read_end,
            }),
            (1, [mode, ..]) => Self::Create(mode),
            (2, [ranks, mode, hints, ..]) => Self::MpiOpen {
                ranks,
                mode,
                has_hints: hints != 0,
            },
            (3, [hints, ..]) => Self::MpiView(hints != 0),
            _ => return None,
        })
    }
}
