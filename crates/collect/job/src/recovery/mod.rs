//! Jobs that are still running, or whose `run` was killed.

mod find;
mod recover;
mod unfinished;

pub use find::leftover_spools;
pub(crate) use find::{recover_command, spools_of, unfinished_job_of};
pub use unfinished::UnfinishedJob;
pub(crate) use unfinished::identity;
