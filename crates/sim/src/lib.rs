//! A cycle-level model of out-of-order cores and their memory, driven by instruction traces.
//!
//! The caller supplies one [`InstructionStream`] a core. This crate knows no trace container, does no I/O and keeps
//! no global state.

#![forbid(unsafe_code)]

pub mod cache_only;
pub mod config;
pub mod decode;
mod instruction;
pub mod results;
mod stream;

pub use config::{Config, ConfigError};
pub use instruction::{BranchKind, Instruction, MicroOp, OpClass, Register};
pub use stream::{Access, AccessKind, InstructionStream, Step, StreamError, Workload};
