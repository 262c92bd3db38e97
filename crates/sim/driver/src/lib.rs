//! Joins memory traces to the simulator, neither of which knows the other.
//!
//! [`run`] captures a command's trace if need be, puts the traces' threads on cores, simulates them
//! and names the source of the addresses in the results. [`report`] presents those, and [`scarab`]
//! translates that simulator's parameters. Messages go to the caller's [`Console`].

#![forbid(unsafe_code)]

mod capture;
mod error;
mod feed;
mod journal;
mod placement;
pub mod report;
mod run;
pub mod scarab;
mod sources;
mod tape;
mod threads;

pub use capture::{Error as CaptureError, Tracer, TracerKind};
pub use error::Error;
pub use placement::Selection;
pub use run::{Console, Options, Settings, run};
pub use threads::{WaitKind, WaitSite};
