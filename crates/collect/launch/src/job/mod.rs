//! Parallel jobs, in which a launcher such as `mpiexec` starts one `run` for each rank.
//!
//! No MPI message is sent. The ranks of a node [`meet`] at one sealer, and nodes find each other's
//! [`Parts`] beside the log.

mod across_nodes;
mod ancestors;
mod identity;
mod meeting;
mod parts;

pub use across_nodes::per_rank_form;
pub use identity::{Job, host_name, outer_launch, under_batch_system};
pub use meeting::{Channel, Listener, meet};
pub use parts::{Parts, PartsTally};
pub use wakeline_mpi_abi::{LAUNCHERS, REDUCE_VARIABLE};
