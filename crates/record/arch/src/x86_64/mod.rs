//! x86-64.

pub mod decode;
pub mod instructions;
pub mod linux;
pub mod loading;
pub mod sites;
pub mod thread_storage;
pub mod untabled;
pub mod unwinding;
