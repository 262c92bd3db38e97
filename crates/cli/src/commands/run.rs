//! `wakeline run`.
//!
//! Mistakes in the command line are refused before the command starts. After that the command
//! comes first: whatever else fails costs a warning, and `run` ends as the command did.

mod args;
mod patterns;
mod rank;
pub mod summary;
mod unrecorded;

use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use wakeline_launch::{Command, Environment, Job, Output, Spool, StartError, Supervisor};
use wakeline_launch::{REDUCE_VARIABLE, Restart, per_rank_form, under_batch_system};
use wakeline_model::Exit;
use wakeline_report::escape;
use wakeline_seal::{Options, Sealer};

pub use args::Args;
pub use unrecorded::set_aside;
use unrecorded::{give_up, run_untraced};

use crate::messages::{self, Failure, Outcome};
use crate::status_line::StatusLine;
use crate::{inputs, spools};

pub fn run(args: Args) -> Outcome {
    if let Some(restart) = Restart::of_this_process() {
        return unrecorded::resume(&args, restart);
    }
    let command = Command::find(args.command.clone()).map_err(not_started)?;
    let include = patterns::absolute(&args.include)?;
    let exclude = patterns::absolute(&args.exclude)?;
    let log = args.log_path()?;

    let supervisor = Supervisor::take_over();
    supervisor.restart_on_failure();
    if let Some(job) = Job::of_this_process() {
        let plan = rank::plan(&args, &job, &log, include, exclude)?;
        wakeline_launch::end_as(rank::run(&args, &supervisor, &command, plan)?);
    }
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
    let recording = match Recording::start(&args, &command, &log, include, exclude) {
        Ok(recording) => recording,
        Err(NoRecording::Refused(failure)) => return Err(failure),
        Err(NoRecording::Impossible(cause)) => return Err(run_untraced(&command, &log, &cause)),
    };
    let mut environment = Environment::inherited();
    let (name, value) = recording.sealer.environment();
    environment.preload(&recording.library);
    environment.set(&name, &value);
    if let Some((name, value)) = wakeline_launch::outer_launch() {
        environment.set(&name, &value);
    }
    // Ranks that the library does not reach would leave the others waiting.
    if args.mpi_reduce && per_rank_form.is_none() {
        environment.set(REDUCE_VARIABLE.as_ref(), "1".as_ref());
    }
    match recording.trace(&supervisor, &command, &environment, &args) {
        Ok(status) => wakeline_launch::end_as(status.map_err(lost)?),
        // The command may need no process but this one.
        Err(error @ StartError::NoProcess(_)) => Err(run_untraced(&command, &log, &error)),
        Err(error) => Err(not_started(error)),
    }
}

enum NoRecording {
    /// The user named a place that cannot be used.
    Refused(Failure),
    Impossible(String),
}

impl NoRecording {
    fn of(cause: &io::Error, error: &dyn Display) -> Self {
        match wakeline_launch::is_shortage(cause) {
            true => Self::Impossible(error.to_string()),
            false => Self::Refused(Failure::new(error)),
        }
    }
}

/// A log in the making. The sealer is first, so that it stops before its files are removed.
struct Recording {
    sealer: Sealer,
    output: Output,
    spool: Spool,
    library: PathBuf,
    /// The log's path as the user gave it.
    log: PathBuf,
}

impl Recording {
    fn start(
        args: &Args,
        command: &Command,
        log: &Path,
        include: Vec<OsString>,
        exclude: Vec<OsString>,
    ) -> Result<Self, NoRecording> {
        let impossible = |error: &dyn Display| NoRecording::Impossible(error.to_string());
        let mut output = Output::claim(log).map_err(|it| NoRecording::of(it.cause(), &it))?;
        let spool =
            Spool::create(args.spool.as_deref()).map_err(|error| {
                match Spool::chosen_place(args.spool.as_deref()) {
                    Some(_) => NoRecording::of(error.cause(), &error),
                    None => impossible(&error),
                }
            })?;
        // A batch system may kill this process, and then empty the temporary folders.
        if !under_batch_system() {
            output.hide_in(&spool);
        }
        if args.output.is_none() {
            output.keep_old();
        }
        spools::leftovers(spool.path(), args.quiet)
            .into_iter()
            .for_each(messages::warn);
        let library = wakeline_launch::install_library().map_err(|it| impossible(&it))?;
        let sealer = Sealer::start(Options {
            spool: spool.path().to_owned(),
            spool_limit: args.spool_limit.unwrap_or_else(|| spool.default_limit()),
            partial_log: output.writer(),
            job: None,
            flushes: under_batch_system(),
            command: command.arguments().to_vec(),
            keeps_arguments: args.keep_arguments,
            stacks: args.stacks(),
            samples: true,
            include,
            exclude,
        });
        Ok(Self {
            sealer: sealer.map_err(|it| impossible(&it))?,
            output,
            spool,
            library,
            log: log.to_owned(),
        })
    }

    fn trace(
        self,
        supervisor: &Supervisor,
        command: &Command,
        environment: &Environment,
        args: &Args,
    ) -> Result<io::Result<ExitStatus>, StartError> {
        let expected = self
            .sealer
            .expect(&program_of(command), command.arguments());
        let inherited = expected.is_foreign().then(Environment::inherited);
        let environment = inherited.as_ref().unwrap_or(environment);
        let child = supervisor.spawn(command, environment)?;
        let pid = child.pid();
        self.sealer.command_started(expected, pid, None);
        let status = supervisor.wait(child);
        self.sealer
            .command_ended(pid, status.as_ref().map_or(Exit::Unknown, exit_of));
        if let Some(bytes) = supervisor.bytes_written() {
            self.sealer.command_wrote(bytes);
        }

        let status_line = StatusLine::new(args.quiet);
        supervisor.linger(args.linger, || {
            let survivors = self.sealer.survivors().len();
            if survivors > 0 {
                status_line.show(&format!(
                    "Waiting for descendants ({survivors} left); Ctrl-C ends the wait"
                ));
            }
            survivors > 0
        });
        self.finish(
            status.as_ref().is_ok_and(ExitStatus::success),
            status_line,
            args.quiet,
        );
        Ok(status)
    }

    fn finish(self, command_succeeded: bool, status_line: StatusLine, quiet: bool) {
        let Self {
            sealer,
            mut output,
            spool,
            log,
            ..
        } = self;
        let sealed = sealer.finish(&|step| status_line.show(step));
        drop(status_line);
        let sealed = match sealed {
            Ok(sealed) => sealed,
            Err(error) => return give_up(&log, output, spool, &error),
        };
        match output.publish(|old| command_succeeded && inputs::is_log(old)) {
            Ok(None) => {}
            Ok(Some(backup)) => {
                let why = match (inputs::is_log(&backup), command_succeeded) {
                    (false, _) => "it is not a Wakeline log",
                    (true, false) => "the command failed",
                    (true, true) if output.is_earlier(&backup) => "its .old name is taken",
                    (true, true) => "another run wrote it meanwhile",
                };
                let (log, backup) = (log.display(), backup.display());
                messages::warn(format_args!(
                    "the earlier {log} is kept as {backup}, because {why}"
                ));
            }
            Err(error) => return give_up(&log, output, spool, &error),
        }
        // Its name may be another run's by now.
        let content = output.content();
        // In this order, or a kill could leave a spool that lacks its partial log.
        drop((spool, output));
        let most_events = (!quiet).then_some(u64::MAX);
        // Only a reader finds the gaps in a job's ranks.
        if (quiet && !sealed.has_ranks) || !summary::show(&log, content, most_events) {
            summary::warn_of(&sealed.gaps);
        }
    }
}

pub fn exit_of(status: &ExitStatus) -> Exit {
    match (status.code(), status.signal()) {
        (Some(code), _) => Exit::Code(code as u8),
        (_, Some(signal)) => Exit::Signal(signal as u8),
        _ => Exit::Unknown,
    }
}

fn program_of(command: &Command) -> PathBuf {
    std::path::absolute(command.program()).unwrap_or_else(|_| command.program().to_owned())
}

fn not_started(error: StartError) -> Failure {
    Failure::with_code(error.exit_code(), error)
}

fn lost(error: io::Error) -> Failure {
    Failure::new(format_args!(
        "cannot learn how the command ended: {error}; check its results"
    ))
}
