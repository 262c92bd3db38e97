//! Findings on made-up runs, whose times are exact.

mod callers;
mod causes;
mod collectives;
mod counters;
mod estimates;
mod huge;
mod patterns;
mod run;
