//! Starts a command under the recorder, and stays out of its way.
//!
//! This crate provides what a run needs around the recording itself: the library to preload, a
//! [`Spool`] folder, an [`Output`] that never loses an earlier log, and a [`Supervisor`] under which
//! a [`Command`] starts, receives signals and ends as it would alone. The caller fills the log;
//! nothing here knows what a record holds.

mod command;
mod counter_access;
mod descriptors;
mod embedded;
mod entry;
mod environment;
mod glibc;
mod inherited;
mod job;
mod library;
mod relay;
mod restart;
mod signals;
mod size;
mod spawn;
mod supervisor;
mod witness;
mod written;

pub use command::{Command, StartError};
pub use counter_access::{CounterSource, try_counter};
pub use embedded::{install_library, library_place};
pub use entry::enter;
pub use environment::Environment;
pub use glibc::glibc_version;
pub use job::{
    Channel, Job, LAUNCHERS, Listener, Parts, PartsTally, REDUCE_VARIABLE, host_name, meet,
    outer_launch, per_rank_form, under_batch_system,
};
pub use library::{LibraryError, PassedOver};
pub use restart::Restart;
pub use size::{SizeError, parse_size};
pub use spawn::exec_untraced;
pub use supervisor::{Child, Supervisor, end_as};
pub use wakeline_places::{
    FileVersion, Output, OutputError, PartialLog, Spool, SpoolError, SpoolMedium, is_shortage,
};
