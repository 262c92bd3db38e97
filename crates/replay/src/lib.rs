//! Joins memory traces to the simulator, neither of which knows the other.
//!
//! A [`Placement`] puts the traces' threads on cores and makes each core's workload. This crate
//! prints nothing: damage that it meets is left in a [`Damage`] for the caller to show.

#![forbid(unsafe_code)]

mod feed;
mod placement;

pub use feed::{Damage, Selection, why_cache_only};
pub use placement::{Placement, PlacementError, Seat, Sharing};
