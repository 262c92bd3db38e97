//! Programs that use the collectors, recorded and then read back with `wakeline inspect`.

mod counters;
mod fixture;
mod futures;
mod rules;
mod scopes;
mod support;
mod tasks;
mod tensors;
mod workers;
