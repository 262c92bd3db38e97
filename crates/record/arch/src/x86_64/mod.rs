//! x86-64.

pub mod instructions;
pub mod linux;
pub mod unwinding;
