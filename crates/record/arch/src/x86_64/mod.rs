//! x86-64.

pub mod decode;
pub mod instructions;
pub mod linux;
pub mod sites;
pub mod unwinding;
