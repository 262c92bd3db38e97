//! Spans in sessions. Those under `wakeline run` are tested with that command.

mod forks;
mod layer;
mod misuse;
mod seat;
mod sessions;
mod shapes;
mod support;
mod threads;
