//! The records that every Wakeline input is read as.
//!
//! An input is a [`Source`]: a [`Catalog`] of everything that events refer to, held in memory, and
//! blocks of [`Event`]s that are read on demand. This crate knows no file format.

#![forbid(unsafe_code)]

mod catalog;
mod event;
mod gap;
mod ids;
mod process;
mod source;
mod stack;

pub use catalog::{Catalog, ClockAlignment, Run};
pub use event::{Call, Event, Layer, MpiCall, Op};
pub use gap::{Accounting, Gap};
pub use ids::{CallId, LocationId, ModuleId, PathId, ProcessId, StackId};
pub use process::{Exit, Process};
pub use source::{Block, Source};
pub use stack::{Frame, Location, Module, Origin, Stack, StackFrame, Stamp};
