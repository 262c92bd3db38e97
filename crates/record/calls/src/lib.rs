//! The table of recorded functions, and the words that describe a call.
//!
//! The recorder, the sealer, the log and the analysis all take a function's meaning from here, so
//! nothing works it out from a name. This crate makes no system call and does not allocate.

#![no_std]
#![forbid(unsafe_code)]

mod detail;
mod kinds;
mod properties;
mod table;

pub use detail::{Detail, StreamUse, ViewShape};
pub use kinds::{Layer, Op};
pub use properties::Properties;
pub use table::Call;
