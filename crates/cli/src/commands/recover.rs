//! `wakeline recover`.

use std::path::PathBuf;

use wakeline_job::UnfinishedJob;

use crate::messages::{self, Outcome};
use crate::status_line::StatusLine;

const EXAMPLES: &str = "\
Examples:
  wakeline recover /dev/shm/wakeline-spool-Xq3v9a -o job.wake
  wakeline recover /scratch/spools -o job.wake --remove";

/// Make a log of what a killed `wakeline run` left
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A spool folder, the folder given to --spool, or the partial log; one for each node of a job
    #[arg(required = true, value_name = "SPOOL")]
    spools: Vec<PathBuf>,
    /// The log to write
    #[arg(short, long, value_name = "LOG")]
    output: PathBuf,
    /// Afterwards delete the spool and its partial log, unless the job is still running
    #[arg(long)]
    remove: bool,
}

pub fn run(args: Args) -> Outcome {
    let job = UnfinishedJob::find(&args.spools)?;
    let status_line = StatusLine::new(false);
    let recovered = job.recover(&args.output, &|step| status_line.show(step));
    drop(status_line);
    let (events, warnings) = recovered?;
    warnings.iter().for_each(messages::warn);
    let log = args.output.display();
    messages::inform(format_args!("recovered {events} events into {log}"));
    if args.remove {
        job.remove(&messages::warn)?;
    }
    Ok(std::process::ExitCode::SUCCESS)
}
