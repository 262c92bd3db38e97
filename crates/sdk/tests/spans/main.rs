//! Spans in sessions. Those under `wakeline run` are tested with that command.

mod executors;
mod forks;
mod layer;
mod misuse;
mod sessions;
mod shapes;
mod slot;
mod support;
mod threads;
