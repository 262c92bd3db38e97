//! Terminal, JSON and CSV presentation.

#![forbid(unsafe_code)]

pub mod escape;
