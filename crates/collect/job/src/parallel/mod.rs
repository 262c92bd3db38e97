//! Parallel jobs, in which a launcher such as `mpiexec` starts one `run` for each rank.
//!
//! No MPI message is sent. The ranks of a node meet at one sealer, and nodes find each other's
//! parts beside the log.

mod across_nodes;
mod ancestors;
mod identity;
mod meeting;
mod node_part;
mod node_sealer;
mod protocol;
mod rank;

pub use across_nodes::per_rank_form;
pub(crate) use identity::outer_launch;
pub use identity::{Job, under_batch_system};
pub use node_sealer::seal_node;
pub use protocol::{NODE_SEALER_COMMAND, NodeOutcome};
pub use rank::Rank;
pub use wakeline_mpi_abi::LAUNCHERS;
