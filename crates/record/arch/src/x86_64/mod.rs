//! x86-64.

mod decode;
mod instructions;
mod linux;
mod loading;
pub mod sites;
mod thread_storage;
mod untabled;
mod unwinding;

pub use {decode::*, instructions::*, linux::*, loading::*};
pub use {thread_storage::*, untabled::*, unwinding::*};
