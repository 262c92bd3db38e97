//! AArch64.

mod instructions;
mod linux;
pub mod sites;
mod thread_storage;
mod untabled;
mod unwinding;

pub use {instructions::*, linux::*, thread_storage::*, untabled::*, unwinding::*};
