//! How `run` goes on when it can write no log.

use std::fmt::Display;
use std::path::Path;

use wakeline_launch::{Command, Job, Output, Restart, Spool, Supervisor};

use super::{Args, lost, not_started};
use crate::messages::{self, Failure, Outcome};
use crate::{inputs, spools};

/// Becomes the command, and so returns only if that cannot start.
pub fn run_untraced(command: &Command, log: &Path, cause: &dyn Display) -> Failure {
    messages::warn(format_args!(
        "the command runs untraced and leaves no log: {cause}{}",
        set_aside(log)
    ));
    not_started(wakeline_launch::exec_untraced(command))
}

/// Keeps whatever was recorded for a log that cannot be finished, and says where it is.
pub fn give_up(log: &Path, output: Output, spool: Spool, cause: &dyn Display) {
    let spool = spool.keep();
    let partial = output.salvage(&spool);
    let kept = match partial {
        _ if spool.exists() => advice(&spool),
        Some(partial) => format!("the earlier records are kept in {}", partial.display()),
        None => "the records are lost".to_owned(),
    };
    warn_unfinished(log, cause, &kept);
}

/// What is left to do once this process has aborted and started afresh.
pub fn resume(args: &Args, restart: Restart) -> Outcome {
    const CAUSE: &str = "Wakeline ran out of memory or CPU time (see `ulimit -a`), or failed";
    let log = args.log_path()?;
    let warn = || match spools::named_by(&log).pop() {
        // A rank's records are with its node's sealer, which goes on.
        Some(spool) if Job::of_this_process().is_none() => {
            warn_unfinished(&log, &CAUSE, &advice(&spool));
        }
        _ => messages::warn(CAUSE),
    };
    wakeline_launch::end_as(match restart {
        Restart::Before => {
            let command = Command::find(args.command.clone()).map_err(not_started)?;
            return Err(run_untraced(&command, &log, &CAUSE));
        }
        Restart::During(pid) => {
            let supervisor = Supervisor::take_over();
            warn();
            supervisor.wait(supervisor.adopt(pid)).map_err(lost)?
        }
        Restart::After(status) => {
            warn();
            status
        }
    })
}

fn advice(spool: &Path) -> String {
    let command = spools::recover_command(spool);
    format!("the records are kept, and `{command}` makes a log of them")
}

fn warn_unfinished(log: &Path, cause: &dyn Display, kept: &str) {
    messages::warn(format_args!(
        "cannot finish {}: {cause}; {kept}{}",
        log.display(),
        set_aside(log)
    ));
}

/// Keeps an earlier log from passing for that of a run that has none. Gives the end of a warning.
pub fn set_aside(log: &Path) -> String {
    // With no descriptor left to read it by, a file has to be taken for a log.
    let may_be_log = log.is_file() && (inputs::is_log(log) || std::fs::File::open(log).is_err());
    match may_be_log.then(|| Output::set_aside(log)) {
        None | Some(Ok(None)) => String::new(),
        Some(Ok(Some(backup))) => format!("; the earlier log is now {}", backup.display()),
        Some(Err(error)) => format!(
            "; {} is from an earlier run, and cannot be moved: {error}",
            log.display()
        ),
    }
}
