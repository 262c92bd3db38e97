//! Opening logs.
//!
//! Blocks of events and of records are checked when they are read, and the other sections on
//! opening. Each of these gives the gap `damaged`:
//!
//! - A bad file header is read as format 1, if the magic bytes or the first section's header are
//!   intact.
//! - Where a scan finds no valid header it looks for the next, from inside the previous section if
//!   that one's payload is bad.
//! - A section is dropped for a wrong checksum, a header that differs from its index entry,
//!   impossible content, or times that overflow on the job's clock.
//! - Ids whose entries are lost get placeholders: at most 65,536 plus 4 for each byte that could
//!   not be used, and never more than 4,194,304. A section that needs more is dropped.
//! - A part without its run counts its times from the start of the job.
//! - A cycle of parents loses one link.

mod job;
mod load;
mod problems;
mod reader;
mod repair;
mod survey;

pub(crate) use load::Loader;
pub(crate) use problems::Problems;
pub use reader::{Reader, SectionTotal};
pub(crate) use survey::find_sections;
