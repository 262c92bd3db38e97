//! Turns a spool into a log, outside the traced program.
//!
//! A [`Sealer`] does so while the job runs: it moves each finished segment into a partial log,
//! writes a checkpoint, and only then frees the segment's slot. So at every moment the partial log
//! and the spool, with its overflow, together hold each record, and [`recover`] can make a whole log of them, whether
//! the sealer is dead or still at work.

mod assemble;
mod binaries;
mod disk;
mod error;
mod live;
mod processes;
mod programs;
mod recovery;
mod spool;
mod timeline;
mod tree;

pub use assemble::status::symbols_gap;
pub use assemble::{Sealed, spool_of};
pub use disk::{
    FileVersion, Output, OutputError, PartialLog, Spool, SpoolError, SpoolMedium, hide_from_git,
    is_shortage,
};
pub use error::Error;
pub use live::{Expected, Options, Sealer, min_spool_limit};
pub use recovery::{SpoolStatus, log_of, recover, recover_without_spool, spool_status};
pub use tree::Rank;

/// A session tells the sealer's threads from the program's by their name.
fn sealing_thread() -> std::thread::Builder {
    std::thread::Builder::new().name("sealer".into())
}
