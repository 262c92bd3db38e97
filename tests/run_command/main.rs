//! `wakeline run`, tried with real processes, signals and terminals.

mod doctor;
mod help;
mod inheritance;
mod limits;
mod lookup;
mod options;
mod output;
mod sandbox;
mod secrets;
mod session;
mod signals;
mod spool;
mod terminal;
