//! What only some kinds of call have to say.

/// The rest of a call's record.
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
        /// `None` if the call failed, or the view is empty or sequential.
        shape: Option<ViewShape>,
    },
}

/// The part of a file that an MPI view shows, which repeats to the end of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewShape {
    /// Where its first byte lies.
    pub start: u64,
    /// The bytes in one repetition.
    pub bytes: core::num::NonZeroU64,
    /// How far each repetition starts after the one before. A view without holes has `bytes` here.
    pub extent: u64,
    /// The mean length of its first few pieces.
    pub piece_bytes: u64,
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

const STREAM: u64 = 1;
const CREATE: u64 = 2;
const MPI_OPEN: u64 = 3;
const MPI_VIEW: u64 = 4;

impl Detail {
    /// How many numbers a detail is stored as.
    pub const NUMBERS: usize = 9;

    /// Its kind, which is never 0, and then its fields, as the spool and the log store them.
    #[inline]
    pub fn to_numbers(self) -> [u64; Self::NUMBERS] {
        let short = |kind, [a, b, c]: [u32; 3]| [kind, a.into(), b.into(), c.into(), 0, 0, 0, 0, 0];
        match self {
            Self::Stream(used) => [
                STREAM,
                used.reads.into(),
                used.writes.into(),
                used.flushes.into(),
                used.seeks.into(),
                used.filenos.into(),
                used.bytes_read,
                used.bytes_written,
                used.read_end,
            ],
            Self::Create { mode } => short(CREATE, [mode, 0, 0]),
            Self::MpiOpen {
                ranks,
                mode,
                has_hints,
            } => short(MPI_OPEN, [ranks, mode, has_hints.into()]),
            Self::MpiView { has_hints, shape } => {
                let [start, bytes, extent, piece] = shape.map_or([0; 4], |it| {
                    [it.start, it.bytes.get(), it.extent, it.piece_bytes]
                });
                [
                    MPI_VIEW,
                    has_hints.into(),
                    start,
                    bytes,
                    extent,
                    piece,
                    0,
                    0,
                    0,
                ]
            }
        }
    }

    /// The inverse of [`Self::to_numbers`]; `None` for a kind that this release does not know.
    #[inline]
    pub fn from_numbers(numbers: [u64; Self::NUMBERS]) -> Option<Self> {
        let [kind, small @ .., bytes_read, bytes_written, read_end] = numbers;
        Some(match (kind, small.map(|value| value as u32)) {
            (STREAM, [reads, writes, flushes, seeks, filenos]) => Self::Stream(StreamUse {
                reads,
                writes,
                flushes,
                seeks,
                filenos,
                bytes_read,
                bytes_written,
                read_end,
            }),
            (CREATE, [mode, ..]) => Self::Create { mode },
            (MPI_OPEN, [ranks, mode, hints, ..]) => Self::MpiOpen {
                ranks,
                mode,
                has_hints: hints != 0,
            },
            (MPI_VIEW, [hints, ..]) => Self::MpiView {
                has_hints: hints != 0,
                shape: small[2].try_into().ok().map(|bytes| ViewShape {
                    start: small[1],
                    bytes,
                    extent: small[3],
                    piece_bytes: small[4],
                }),
            },
            _ => return None,
        })
    }
}
