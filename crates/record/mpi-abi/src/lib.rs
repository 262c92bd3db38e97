//! Talking to whichever MPI a program has loaded, with none needed to build.
//!
//! MPICH and its derivatives use integers for handles, and Open MPI and the standard ABI use
//! pointers. All pass them in the same registers,
//! so here every handle is a word. Only `PMPI_` functions are called, which
//! other tools do not see. This crate does not allocate, and knows nothing of records.

#![no_std]

mod abi;
mod launchers;
mod library;
mod placement;
mod reduce;

pub use abi::{AccessMode, Handle, Status};
pub use launchers::{ALLOCATIONS, LAUNCHERS, Launcher, Nodes, is_batch_job};
pub use library::{Mpi, Symbols};
pub use placement::{OUTER_LAUNCH_VARIABLE, Placement, REDUCE_VARIABLE};
pub use reduce::{Owners, Team};
