//! Memory for code that runs inside a traced program, and so cannot use its allocator.
//!
//! Every byte and every mapping counts against the program's limits. So blocks are cut from a few
//! regions, and what is needed only for a moment is shared through a [`Pool`]. Nothing is unmapped,
//! and nothing takes a lock.

mod pool;
mod regions;

pub use pool::{Lease, Pool};
pub use regions::{Lazy, allocate, map, regions};
