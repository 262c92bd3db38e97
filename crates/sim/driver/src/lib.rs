//! Joins memory traces to the simulator, neither of which knows the other.
//!
//! A [`Placement`] puts the traces' threads on cores and makes each core's workload, [`locate`]
//! names the source of the addresses in the results, and [`scarab`] translates that simulator's
//! parameters. This crate prints nothing: damage is left in a [`Journal`] for the caller to show.

#![forbid(unsafe_code)]

mod feed;
mod journal;
mod placement;
pub mod scarab;
mod sources;

pub use feed::{Selection, why_cache_only};
pub use journal::Journal;
pub use placement::{Placement, PlacementError, Seat, Sharing};
pub use sources::{Located, Location, locate};
