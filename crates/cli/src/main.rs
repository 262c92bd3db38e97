//! The `wakeline` command: arguments, progress and exit codes.
//!
//! Nothing here may start a thread, change a signal's disposition or touch a descriptor before a
//! command is chosen, because a traced program inherits this process's state.

mod commands;
mod filter_args;
mod inputs;
mod memory_traces;
mod messages;
mod output;
mod ownership_args;
mod page_file;
mod progress;
mod status_line;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  wakeline run -- ./app input.dat
  wakeline report app.wake --html app.html
  wakeline diff before.wake app.wake";

/// Finds the source lines that cost a program its I/O time
#[derive(Parser)]
#[command(name = "wakeline", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(commands::run::Args),
    Report(commands::report::Args),
    Diff(commands::diff::Args),
    Jobs(commands::jobs::Args),
    Events(commands::events::Args),
    Spans(commands::spans::Args),
    Export(commands::export::Args),
    Info(commands::info::Args),
    Darshan(commands::darshan::Args),
    Inspect(commands::inspect::Args),
    Recover(commands::recover::Args),
    Resolve(commands::resolve::Args),
    Doctor(commands::doctor::Args),
    Completions(commands::completions::Args),
    Man(commands::man::Args),
    Sim(Box<commands::sim::Args>),
    /// Started by `run`, once for each node of a parallel job
    #[command(hide = true, name = wakeline_job::NODE_SEALER_COMMAND)]
    SealNode,
    /// Started by `run`, to read the log that it has written
    #[command(hide = true, name = commands::run::summary::SUBCOMMAND)]
    SummarizeRun(commands::run::summary::Args),
}

fn main() -> ExitCode {
    wakeline_launch::enter(dispatch)
}

fn dispatch() -> ExitCode {
    let cli = match Cli::try_parse_from(commands::sim::respell(std::env::args_os())) {
        Ok(cli) => cli,
        Err(error) => return messages::usage(&error),
    };
    let outcome = match cli.command {
        Command::Run(args) => commands::run::run(args),
        Command::Report(args) => commands::report::run(args),
        Command::Diff(args) => commands::diff::run(args),
        Command::Jobs(args) => commands::jobs::run(args),
        Command::Events(args) => commands::events::run(args),
        Command::Spans(args) => commands::spans::run(args),
        Command::Export(args) => commands::export::run(args),
        Command::Info(args) => commands::info::run(args),
        Command::Darshan(args) => commands::darshan::run(args),
        Command::Inspect(args) => commands::inspect::run(args),
        Command::Recover(args) => commands::recover::run(args),
        Command::Resolve(args) => commands::resolve::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Completions(args) => commands::completions::run(args, Cli::command()),
        Command::Man(args) => commands::man::run(args, Cli::command()),
        Command::Sim(args) => commands::sim::run(*args),
        Command::SealNode => wakeline_job::seal_node()
            .map(|()| ExitCode::SUCCESS)
            .map_err(messages::Failure::usage),
        Command::SummarizeRun(args) => commands::run::summary::run(args),
    };
    outcome.unwrap_or_else(messages::Failure::report)
}
