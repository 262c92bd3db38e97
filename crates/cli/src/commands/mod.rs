//! One file a command. Each has a clap `Args` and `fn run(args: Args) -> messages::Outcome`.

pub mod completions;
pub mod darshan;
pub mod diff;
pub mod doctor;
pub mod events;
pub mod export;
pub mod info;
pub mod inspect;
pub mod jobs;
pub mod man;
pub mod recover;
pub mod report;
pub mod resolve;
pub mod run;
pub mod sim;
pub mod spans;
