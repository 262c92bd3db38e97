//! Findings on made-up runs, whose times are exact.

mod callers;
mod causes;
mod collectives;
mod counted_objects;
mod counters;
mod estimates;
mod huge;
mod patterns;
mod run;
mod shared_files;
