//! `report`, `events` and `info`, run as a user runs them, on logs that the tests write.

mod damage;
mod darshan;
mod events;
mod exports;
mod info;
mod mpi;
mod page;
mod report;
mod sample;
mod spans;
mod terminal;
mod usage;
