//! Lets a program say what it is doing, in the same log as its I/O.
//!
//! ```
//! for epoch in 0..3 {
//!     let _epoch = wakeline_sdk::span!("epoch", round = epoch);
//!     let _load = wakeline_sdk::span!("load", files = 12);
//!     // I/O here belongs to `load`.
//! }
//! ```
//!
//! Under `wakeline run` this needs no set-up. Alone, a program can open a `Session` that writes a
//! log (the default feature `session`). With neither, nothing is recorded. No span call panics or
//! takes a lock.

mod collectors;
mod family;
mod flow;
mod future;
#[cfg(feature = "tracing")]
mod layer;
pub mod logger;
mod mode;
mod name;
mod observers;
mod recorder;
#[cfg(feature = "session")]
mod session;
mod span;
mod transport;
mod value;

pub use collectors::{CollectorError, counters, scopes, tasks, tensors};
pub use flow::{Context, Flow};
pub use future::FutureExt;
#[cfg(feature = "tracing")]
pub use layer::Layer;
pub use name::{Name, OwnedName};
#[cfg(feature = "session")]
pub use session::{Session, SessionError};
pub use span::{Builder, Entered, Error, Guard, Link, Span, Token};
pub use span::{begin, current, end, enter, is_enabled, set_attribute};
pub use value::Value;
