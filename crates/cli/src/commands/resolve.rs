//! `wakeline resolve`.

use std::path::PathBuf;
use std::process::ExitCode;

use wakeline_model::escape;
use wakeline_report::units::counted;

use crate::messages::{self, Failure, Outcome};
use crate::status_line::StatusLine;

const EXAMPLES: &str = "\
Examples:
  wakeline resolve job.wake
  WAKELINE_DEBUG_DIRS=build/debug wakeline resolve job.wake
  DEBUGINFOD_URLS=https://debuginfod.debian.net wakeline resolve job.wake";

/// Add source lines to a log, from debug files that are installed or that DEBUGINFOD_URLS serves
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The log, which is replaced only by a whole one
    log: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let status_line = StatusLine::new(false);
    let resolved = wakeline_job::resolve(&args.log, &|step| status_line.show(step));
    drop(status_line);
    let resolved = resolved?;
    for (module, addresses) in &resolved.improved {
        let addresses = counted(*addresses as u64, "place");
        messages::inform(format_args!(
            "resolved {addresses} in {}",
            escape::name(module)
        ));
    }
    if resolved.improved.is_empty() {
        messages::inform("found nothing to add; the log is unchanged");
    }
    if !resolved.without_lines.is_empty() {
        let names = Vec::from_iter(resolved.without_lines.iter().map(|it| escape::name(it)));
        messages::inform(format_args!(
            "no debug file was found for {}; install one, name its folder in WAKELINE_DEBUG_DIRS, \
             or name a server in DEBUGINFOD_URLS",
            names.join(", ")
        ));
    }
    match resolved.failures.is_empty() {
        true => Ok(ExitCode::SUCCESS),
        false => Err(Failure::new(format_args!(
            "{}; check DEBUGINFOD_URLS, and run this again for the rest",
            escape::prose(&resolved.failures.join("; "))
        ))),
    }
}
