//! `wakeline recover`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use wakeline_launch::Output;
use wakeline_model::Source;
use wakeline_report::escape;
use wakeline_seal::{SpoolStatus, spool_status};

use crate::messages::{self, Failure, Outcome};
use crate::spools;
use crate::status_line::StatusLine;

const EXAMPLES: &str = "\
Examples:
  wakeline recover /dev/shm/wakeline-spool-Xq3v9a -o job.wake
  wakeline recover /scratch/spools -o job.wake --remove";

/// Make a log of what a killed `wakeline run` left
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The spool folder, the folder given to --spool, or the partial log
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
    let spool = find(&args.spools)?;
    let status = spool_status(&spool).map_err(Failure::new)?;
    let mut output = Output::claim(&args.output).map_err(Failure::new)?;
    let cannot_write = |error: io::Error| {
        Failure::new(format_args!(
            "cannot write {}: {error}; the spool is unchanged, so try again with another -o",
            args.output.display()
        ))
    };
    let file = File::create(output.partial()).map_err(cannot_write)?;
    let status_line = StatusLine::new(false);
    let progress = |step: &str| status_line.show(step);
    let (sealed, _) =
        wakeline_seal::recover(&spool, BufWriter::new(&file), &progress).map_err(Failure::new)?;
    drop(status_line);
    if args.remove {
        file.sync_all().map_err(cannot_write)?;
    }

    let new = extent(output.partial());
    let is_superseded = |old: &Path| {
        (extent(old).zip(new))
            .is_some_and(|(old, new)| old.run == new.run && old.events <= new.events)
    };
    if let Some(backup) = output.publish(is_superseded).map_err(cannot_write)? {
        messages::warn(format_args!(
            "the earlier {} is kept as {}",
            args.output.display(),
            backup.display()
        ));
    }
    for gap in sealed.gaps.iter().filter(|gap| gap.reason != "recovered") {
        messages::warn(format_args!("{}: {}", gap.reason, gap.detail));
    }
    let log = escape::name(args.output.as_os_str().as_encoded_bytes());
    // If standard error is gone there is nowhere left to complain.
    let _ = writeln!(
        io::stderr(),
        "wakeline: recovered {} events into {log}",
        sealed.events
    );
    if args.remove {
        remove(&spool, &status)?;
    }
    Ok(std::process::ExitCode::SUCCESS)
}

fn find(paths: &[PathBuf]) -> Result<PathBuf, Failure> {
    let mut found = Vec::new();
    for path in paths {
        let spools = spools::named_by(path);
        if spools.is_empty() {
            let cause = spool_status(path).err().map(|error| error.to_string());
            return Err(Failure::new(format_args!(
                "{} holds no spool ({}); name a wakeline-spool-… folder, or the folder that has one",
                path.display(),
                cause.unwrap_or_default()
            )));
        }
        found.extend(spools.iter().filter_map(|spool| spool.canonicalize().ok()));
    }
    found.sort();
    found.dedup();
    match found.as_slice() {
        [one] => Ok(one.clone()),
        several => Err(spools::several(several)),
    }
}

/// Which run a log is of, and how much of it it has.
#[derive(Clone, Copy)]
struct Extent {
    run: u64,
    events: u64,
}

fn extent(log: &Path) -> Option<Extent> {
    let log = wakeline_log::Reader::open(File::open(log).ok()?).ok()?;
    Some(Extent {
        run: log.catalog().run.start_unix_ns,
        events: log.blocks().iter().map(|block| block.events).sum(),
    })
}

/// `status` is from before the recovery: a job that was running then has done more since.
fn remove(spool: &Path, status: &SpoolStatus) -> Result<(), Failure> {
    if status.launcher_alive || status.recorders_alive {
        messages::warn("the job is still running, so its spool is kept");
        return Ok(());
    }
    let partial = fs::remove_file(&status.partial_log).or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    });
    partial
        .and_then(|()| fs::remove_dir_all(spool))
        .map_err(|error| {
            Failure::new(format_args!(
                "the log is written, but {} cannot be removed: {error}; delete it by hand",
                spool.display()
            ))
        })
}
