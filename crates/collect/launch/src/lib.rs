//! Starts a command under the recorder, and stays out of its way.
//!
//! This crate provides the library to preload, and a [`Supervisor`] under which a [`Command`] starts,
//! receives signals and ends as it would alone. It knows nothing of spools, logs or records.

mod command;
mod confinement;
mod counter_access;
mod descriptors;
mod embedded;
mod entry;
mod environment;
mod glibc;
mod inherited;
mod library;
mod relay;
mod restart;
mod signals;
mod spawn;
mod string_array;
mod supervisor;
mod witness;
mod written;

pub use command::{Command, StartError};
pub use confinement::{can_load, survives_calls};
pub use counter_access::{CounterSource, try_counter};
pub use embedded::{install_library, library_place};
pub use entry::enter;
pub use environment::Environment;
pub use glibc::glibc_version;
pub use library::{LibraryError, PassedOver};
pub use restart::Restart;
pub use spawn::exec_untraced;
pub use supervisor::{Child, Supervisor, end_as};
