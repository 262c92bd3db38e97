//! How `run` goes on when it can write no log.

use std::fmt::Display;
use std::path::Path;

use wakeline_job::{Job, abandoned, set_aside};
use wakeline_launch::{Command, Restart, Supervisor};

use super::{Args, lost, not_started};
use crate::messages::{self, Failure, Outcome};

/// Becomes the command, and so returns only if that cannot start.
pub fn run_untraced(command: &Command, log: &Path, cause: &dyn Display) -> Failure {
    messages::warn(format_args!(
        "the command runs untraced and leaves no log: {cause}{}",
        set_aside(log)
    ));
    not_started(wakeline_launch::exec_untraced(command))
}

/// What is left to do once this process has aborted and started afresh.
pub fn resume(args: &Args, restart: Restart) -> Outcome {
    const CAUSE: &str = "Wakeline ran out of memory or CPU time (see `ulimit -a`), or failed";
    let log = args.log_path()?;
    let warn = || {
        // A rank's records are with its node's sealer, which goes on.
        let kept = Job::of_this_process()
            .is_none()
            .then(|| abandoned(&log, &CAUSE));
        messages::warn(kept.flatten().as_deref().unwrap_or(CAUSE));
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
