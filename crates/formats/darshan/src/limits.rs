//! What a log may claim. Each is far above any real log's, and bounds the cost of a corrupt one.

/// Ranks in a job.
pub const RANKS: u64 = 1 << 24;
/// Records of one module, and names.
pub const RECORDS: u64 = 1 << 26;
/// Bytes in one name, and in the job region.
pub const TEXT_BYTES: u64 = 1 << 20;
/// Reads, or writes, in one rank's trace of one file.
pub const SEGMENTS: u64 = 1 << 36;
/// Bins of a heat map, Lustre stripes or components of a file, and MDHIM servers.
pub const ENTRIES: u64 = 1 << 16;
/// How many times its stored size a region may expand to, once it is past [`RATIO_FREE_BYTES`].
pub const RATIO: u64 = 1000;
/// The size up to which a region may expand by any ratio.
pub const RATIO_FREE_BYTES: u64 = 32 << 20;
