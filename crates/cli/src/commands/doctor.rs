//! `wakeline doctor`.

mod machine;
mod mpi;
mod recording;
mod system;

use std::path::PathBuf;
use std::process::ExitCode;

use wakeline_report::{Check, Health, write_checks, write_checks_json};

use crate::messages::{Failure, Outcome};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  wakeline doctor
  srun -N 1 wakeline doctor --spool /local/scratch";

/// Say what would get in the way on this machine, and how to fix it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check this folder for spools, as `run --spool` would use it
    #[arg(long, value_name = "DIR")]
    spool: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    let mut checks = system::checks();
    checks.extend(recording::checks(args.spool.as_deref()));
    checks.extend([machine::clock(), machine::counters()]);
    checks.extend(mpi::checks());
    checks.push(machine::capture());
    let written = output::print(|out| {
        if args.json {
            write_checks_json(out, &checks)
        } else {
            write_checks(out, &checks, output::text_style(usize::MAX))
        }
    });
    if checks.iter().any(|check| check.health == Health::Problem) {
        return Ok(ExitCode::FAILURE);
    }
    written
        .map(|()| ExitCode::SUCCESS)
        .map_err(Failure::writing)
}

/// A program on `PATH`.
fn find_program(name: &str) -> Option<PathBuf> {
    let found = wakeline_launch::Command::find(vec![name.into()]).ok()?;
    Some(found.program().to_owned())
}

fn passed(topic: &'static str, found: impl Into<String>) -> Check {
    Check {
        topic,
        health: Health::Fine,
        found: found.into(),
        remedy: None,
    }
}

fn problem(topic: &'static str, health: Health, found: impl Into<String>, remedy: &str) -> Check {
    Check {
        health,
        remedy: Some(remedy.to_owned()),
        ..passed(topic, found)
    }
}
