//! Writer and reader of the `.wake` log format, which `docs/reference/log-format.md` specifies.
//!
//! A [`Writer`] appends sections while a job runs, [`resume`] continues a log that was never
//! finished, [`join`] makes one log of those of several nodes, and a [`Reader`] presents a log as
//! a [`Source`](wakeline_model::Source).
//!
//! The reader trusts nothing in the file: damage costs the sections that it touches and becomes a
//! gap. Creating, syncing and renaming files is left to the caller.

#![forbid(unsafe_code)]

mod container;
mod error;
mod events;
mod read;
mod records;
mod tables;
mod wire;
mod write;

pub use container::file_header::{PREFIX_BYTES, is_log, is_log_file};
pub use error::Error;
pub use events::{BLOCK_EVENTS, EventBlock};
pub use read::{Reader, SectionTotal};
pub use records::{BLOCK_RECORDS, Packet, SpanBlock};
pub use tables::retractions::{RetractedStretch, Retractions};
pub use write::{Amendment, Packer, Resumed, Writer, amend, first_checkpoint, join, resume};

/// The format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;
