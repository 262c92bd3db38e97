//! The `wakeline` command: arguments, progress and exit codes.
//!
//! Nothing here may start a thread, change a signal's disposition or touch a descriptor before a
//! command is chosen, because a traced program inherits this process's state.

mod commands;
mod messages;
mod progress;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Finds the source lines that cost a program its I/O time
#[derive(Parser)]
#[command(name = "wakeline", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return messages::usage(&error),
    };
    let outcome: messages::Outcome = match cli.command {};
    outcome.unwrap_or_else(messages::Failure::report)
}
