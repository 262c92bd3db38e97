//! `wakeline run`.
//!
//! Mistakes in the command line are refused before the command starts. After that the command
//! comes first: whatever else fails costs a warning, and `run` ends as the command did.

mod args;
pub mod summary;
mod unrecorded;

use std::io;
use std::path::Path;
use std::process::ExitStatus;

use wakeline_job::{Job, NoRecording, Rank, Recording, Settings, per_rank_form};
use wakeline_launch::{Command, Restart, StartError, Supervisor};
use wakeline_report::escape;

pub use args::Args;
use unrecorded::run_untraced;

use crate::messages::{self, Failure, Outcome};
use crate::status_line::StatusLine;

/// The summary of a parallel job reads the whole log in one process, while the job's nodes wait.
const MOST_EVENTS_SUMMARISED: u64 = 50_000_000;

pub fn run(args: Args) -> Outcome {
    if let Some(restart) = Restart::of_this_process() {
        return unrecorded::resume(&args, restart);
    }
    let command = Command::find(args.command.clone()).map_err(not_started)?;
    let settings = args.settings()?;

    let supervisor = Supervisor::take_over();
    supervisor.restart_on_failure();
    wakeline_launch::end_as(match Job::of_this_process() {
        Some(job) => as_rank(&args, &job, settings, &supervisor, &command)?,
        None => alone(&args, &settings, &supervisor, &command)?,
    })
}

fn alone(
    args: &Args,
    settings: &Settings,
    supervisor: &Supervisor,
    command: &Command,
) -> Result<ExitStatus, Failure> {
    let log = Path::new(&settings.log);
    let mut run_words: Vec<_> = std::env::args_os().skip(1).collect();
    run_words.truncate(run_words.len().saturating_sub(args.command.len()));
    let per_rank_form = per_rank_form(command.arguments(), &run_words);
    if let Some(form) = &per_rank_form {
        let words = form
            .iter()
            .map(|word| escape::shell_word(word.as_encoded_bytes()));
        messages::warn(format_args!(
            "ranks on other nodes will not be traced; to trace them all, run: {}",
            words.collect::<Vec<_>>().join(" ")
        ));
    }
    let recording = match Recording::start(settings, command, args.quiet, &messages::warn) {
        Ok(recording) => recording,
        Err(NoRecording::Refused(error)) => return Err(Failure::new(error)),
        Err(NoRecording::Impossible(cause)) => return Err(run_untraced(command, log, &cause)),
    };
    // Ranks that the library does not reach would leave the others waiting.
    let mpi_reduce = args.mpi_reduce && per_rank_form.is_none();
    let status_line = StatusLine::new(args.quiet);
    let progress = |step: &str| status_line.show(step);
    let status = match recording.trace(supervisor, command, mpi_reduce, &progress) {
        Ok(status) => status,
        // The command may need no process but this one.
        Err(error @ StartError::NoProcess(_)) => {
            drop(recording);
            return Err(run_untraced(command, log, &error));
        }
        Err(error) => return Err(not_started(error)),
    };
    let finished = recording.finish(status.as_ref().is_ok_and(ExitStatus::success), &progress);
    drop(status_line);
    if let Ok(finished) = finished.map_err(messages::warn) {
        finished.warning.into_iter().for_each(messages::warn);
        let most_events = (!args.quiet).then_some(u64::MAX);
        // Only a reader finds the gaps in a job's ranks.
        if (args.quiet && !finished.sealed.has_ranks)
            || !summary::show(log, finished.content, most_events)
        {
            summary::warn_of(&finished.sealed.gaps);
        }
    }
    status.map_err(lost)
}

fn as_rank(
    args: &Args,
    job: &Job,
    settings: Settings,
    supervisor: &Supervisor,
    command: &Command,
) -> Result<ExitStatus, Failure> {
    let log = args.log_path()?;
    let mut rank = Rank::join(job, settings, command, args.mpi_reduce, &messages::warn)
        .map_err(Failure::usage)?;
    let child = match supervisor.spawn(command, &rank.environment) {
        // Without the library, it would leave the other ranks waiting in the reduction.
        Err(error @ StartError::NoProcess(_)) if !args.mpi_reduce => {
            drop(rank);
            return Err(run_untraced(command, &log, &error));
        }
        started => started.map_err(not_started)?,
    };
    rank.started(child.pid());
    let status = supervisor.wait(child).map_err(lost)?;
    let outcome = rank.ended(status);
    outcome.warnings.iter().for_each(messages::warn);
    if !args.quiet {
        outcome.remarks.iter().for_each(messages::inform);
    }
    if outcome.wrote_log {
        let most_events = (!args.quiet).then_some(MOST_EVENTS_SUMMARISED);
        summary::show(&log, std::fs::File::open(&log), most_events);
    }
    Ok(status)
}

fn not_started(error: StartError) -> Failure {
    Failure::with_code(error.exit_code(), error)
}

fn lost(error: io::Error) -> Failure {
    Failure::new(format_args!(
        "cannot learn how the command ended: {error}; check its results"
    ))
}
