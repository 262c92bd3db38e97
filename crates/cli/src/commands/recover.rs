//! `wakeline recover`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use wakeline_input::Input;
use wakeline_launch::{Output, Spool};
use wakeline_seal::spool_status;

use crate::messages::{self, Failure, Outcome};
use crate::remains::Remains;
use crate::spools;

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
    let remains = find(&args.spools)?;
    let mut output = Output::claim(&args.output).map_err(Failure::new)?;
    let log = args.output.display();
    let cannot_write = |error: io::Error| {
        Failure::new(format_args!(
            "cannot write {log}: {error}; the spool is unchanged, so try again with another -o"
        ))
    };
    remains.write_log(&mut output.writer())?;

    let new = wakeline_input::open(output.partial()).map_err(Failure::new)?;
    let (run, events) = extent(&new);
    let is_superseded = |old: &Path| {
        wakeline_input::open(old).is_ok_and(|old| extent(&old).0 == run && extent(&old).1 <= events)
    };
    if let Some(backup) = output.publish(is_superseded).map_err(cannot_write)? {
        messages::warn(format_args!(
            "the earlier {log} is kept as {}",
            backup.display()
        ));
    }
    let gaps = &new.source().catalog().gaps;
    for gap in gaps.iter().filter(|gap| gap.reason != "recovered") {
        messages::warn(format_args!("{}: {}", gap.reason, gap.detail));
    }
    messages::inform(format_args!("recovered {events} events into {log}"));
    if args.remove {
        remove(&remains)?;
    }
    Ok(std::process::ExitCode::SUCCESS)
}

fn find(paths: &[PathBuf]) -> Result<Remains, Failure> {
    let (mut found, mut folder) = (Vec::new(), None);
    for path in paths {
        let (spools, parts) = (spools::named_by(path), spools::parts_of(path));
        if spools.is_empty()
            && paths.len() == 1
            && let Some(remains) = spools::without_spool(path)?
        {
            return Ok(remains);
        }
        if spools.is_empty() && parts.is_none() {
            if path.is_file() && crate::inputs::is_log(path) {
                return Err(Failure::new(format_args!(
                    "{0} is a log, and its spool is gone; `wakeline report {0}` reads what it holds",
                    path.display()
                )));
            }
            let cause = spool_status(path).err().map(|error| error.to_string());
            return Err(Failure::new(format_args!(
                "{} holds no spool ({}); name a wakeline-spool-… folder, or the folder that has one",
                path.display(),
                cause.unwrap_or_default()
            )));
        }
        folder = folder.or(parts.filter(|_| spools.is_empty()));
        found.extend(spools);
    }
    Remains::of(found, folder)
}

/// Which run a log is of, and how many of its events it has.
fn extent(log: &Input) -> (u64, u64) {
    let log = log.source();
    let events = log.blocks().iter().map(|block| block.events).sum();
    (log.catalog().run.start_unix_ns, events)
}

/// The statuses are from before the recovery: a job that was running then has done more since.
fn remove(remains: &Remains) -> Result<(), Failure> {
    let mut spools = remains.spools.iter();
    if spools.any(|(spool, it)| it.launcher_alive || it.recorders_alive || Spool::is_in_use(spool))
    {
        messages::warn("the job is still running, so its spool is kept");
        return Ok(());
    }
    for (spool, status) in &remains.spools {
        // One that has moved beside the log is behind a link.
        let partial = status.partial_log.canonicalize();
        (partial.map_or(Ok(()), fs::remove_file))
            .and_then(|()| Spool::remove(spool))
            .map_err(|error| {
                Failure::new(format_args!(
                    "the log is written, but {} cannot be removed: {error}; delete it by hand",
                    spool.display()
                ))
            })?;
    }
    if remains.has_orphans() {
        messages::warn(
            "partial logs whose spools are not here are kept; delete them once the job has ended",
        );
    } else if let Some(folder) = &remains.folder {
        folder.remove();
    }
    Ok(())
}
