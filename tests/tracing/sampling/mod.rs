//! Waits and samples reach the log's time slices, with their lines and files.
//!
//! The programs spend their time by their threads' own CPU clocks, so load changes nothing.

mod samples;
mod waits;
