//! Findings on made-up runs, whose times are exact.

mod counters;
mod estimates;
mod patterns;
mod run;
