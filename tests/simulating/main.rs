//! `sim`, and `info` on memory traces, run as a user runs them.

mod bad_input;
mod capture;
mod cores;
mod options;
mod samples;
mod studies;
mod support;
