//! The analyses of the collectors' records, on inputs held in memory.

mod counters;
mod records;
mod scopes;
mod tasks;
mod tensors;
