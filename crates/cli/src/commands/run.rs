//! `wakeline run`.
//!
//! Mistakes in the command line are refused before the command starts. After that the command
//! comes first: whatever else fails costs a warning, and `run` ends as the command did.

mod args;
mod patterns;
mod rank;

use std::fmt::Display;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use wakeline_analysis::{Filter, summarize};
use wakeline_launch::{Command, Environment, Job, Output, Spool, StartError, Supervisor};
use wakeline_launch::{REDUCE_VARIABLE, per_rank_form};
use wakeline_model::{Exit, Gap};
use wakeline_report::escape;
use wakeline_seal::{Options, Sealer};

pub use args::Args;

use crate::messages::{self, Failure, Outcome};
use crate::status_line::StatusLine;
use crate::{inputs, spools};

/// The gaps that `--quiet` does not silence, because they can hide most of a run.
const SERIOUS_GAPS: [&str; 6] = [
    "dropped",
    "static",
    "go",
    "setuid",
    "outlived",
    "missing_rank",
];

pub fn run(args: Args) -> Outcome {
    let command = Command::find(args.command.clone()).map_err(not_started)?;
    let include = patterns::absolute(&args.include)?;
    let exclude = patterns::absolute(&args.exclude)?;
    let log = args.log_path()?;

    let supervisor = Supervisor::take_over();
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
    let output = Output::claim(&log).map_err(Failure::new)?;
    let spool = Spool::create(args.spool.as_deref()).map_err(Failure::new)?;
    spools::leftovers(spool.path(), args.quiet)
        .into_iter()
        .for_each(messages::warn);
    let mut environment = Environment::inherited();

    let start_sealer = || -> Result<_, Box<dyn std::error::Error>> {
        let library = wakeline_launch::install_library()?;
        let sealer = Sealer::start(Options {
            spool: spool.path().to_owned(),
            spool_limit: args.spool_limit.unwrap_or_else(|| spool.default_limit()),
            partial_log: output.partial().to_owned(),
            job: None,
            command: command.arguments().to_vec(),
            stacks: args.stacks(),
            include,
            exclude,
        })?;
        Ok((sealer, library))
    };
    let status = match start_sealer() {
        Ok((sealer, library)) => {
            let (name, value) = sealer.environment();
            environment.preload(&library);
            environment.set(&name, &value);
            // Ranks that the library does not reach would leave the others waiting.
            if args.mpi_reduce && per_rank_form.is_none() {
                environment.set(REDUCE_VARIABLE.as_ref(), "1".as_ref());
            }
            let recording = Recording {
                sealer,
                output,
                spool,
                log,
            };
            recording.trace(&supervisor, &command, &environment, &args)?
        }
        Err(error) => {
            drop((output, spool));
            messages::warn(format_args!(
                "the command runs untraced and leaves no log: {error}"
            ));
            let child = supervisor
                .spawn(&command, &environment)
                .map_err(not_started)?;
            supervisor.wait(child).map_err(lost)?
        }
    };
    wakeline_launch::end_as(status)
}

/// A log in the making. The sealer is first, so that it stops before its files are removed.
struct Recording {
    sealer: Sealer,
    output: Output,
    spool: Spool,
    /// The log's path as the user gave it.
    log: PathBuf,
}

impl Recording {
    fn trace(
        self,
        supervisor: &Supervisor,
        command: &Command,
        environment: &Environment,
        args: &Args,
    ) -> Result<ExitStatus, Failure> {
        let expected = self
            .sealer
            .expect(&program_of(command), command.arguments());
        let inherited = expected.is_foreign().then(Environment::inherited);
        let environment = inherited.as_ref().unwrap_or(environment);
        let child = supervisor
            .spawn(command, environment)
            .map_err(not_started)?;
        let pid = child.pid();
        self.sealer.command_started(expected, pid, None);
        let status = supervisor.wait(child);
        self.sealer
            .command_ended(pid, status.as_ref().map_or(Exit::Unknown, exit_of));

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
        status.map_err(lost)
    }

    fn finish(self, command_succeeded: bool, status_line: StatusLine, quiet: bool) {
        let Self {
            sealer,
            mut output,
            spool,
            log,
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
                let why = if command_succeeded {
                    "it is not a Wakeline log"
                } else {
                    "the command failed"
                };
                let (log, backup) = (log.display(), backup.display());
                messages::warn(format_args!(
                    "the earlier {log} is kept as {backup}, because {why}"
                ));
            }
            Err(error) => return give_up(&log, output, spool, &error),
        }
        drop(spool);

        if quiet {
            match sealed.has_ranks.then(|| wakeline_input::open(&log)) {
                Some(Ok(input)) => warn_of(&input.source().catalog().gaps),
                _ => warn_of(&sealed.gaps),
            }
        } else if let Err(error) = print_summary(&log) {
            messages::warn(format_args!(
                "the log is written, but gives no summary: {error}"
            ));
        }
    }
}

/// Keeps whatever was recorded for a log that cannot be finished, and says where it is.
fn give_up(log: &Path, output: Output, spool: Spool, cause: &dyn Display) {
    let spool = spool.keep();
    let advice = match spool.exists() {
        true => format!(
            "; `{}` makes a log of them",
            spools::recover_command(&spool)
        ),
        false => String::new(),
    };
    let places = [output.salvage(&spool), spool.exists().then_some(spool)];
    let places: Vec<_> = places
        .iter()
        .flatten()
        .map(|place| place.display().to_string())
        .collect();
    let kept = match places.as_slice() {
        [] => "the records are lost".to_owned(),
        places => format!("the records are kept in {}", places.join(" and ")),
    };
    messages::warn(format_args!(
        "cannot finish {}: {cause}; {kept}{advice}",
        log.display()
    ));
}

fn warn_of(gaps: &[Gap]) {
    for reason in SERIOUS_GAPS {
        let mut alike = gaps.iter().filter(|gap| gap.reason == reason);
        let Some(first) = alike.next() else { continue };
        let others = match alike.count() {
            0 => String::new(),
            count => format!(" (and {count} more; `wakeline info` lists them)"),
        };
        messages::warn(format_args!("{reason}: {}{others}", first.detail));
    }
}

fn print_summary(log: &Path) -> Result<(), wakeline_input::Error> {
    let input = wakeline_input::open(log)?;
    let progress = inputs::reading(&input);
    let summary = summarize(input.source(), &Filter::default(), &|events| {
        progress.advance(events)
    });
    drop(progress);
    // If standard error is gone there is nowhere left to complain.
    let _ = wakeline_report::write_run_summary(&mut io::stderr(), &summary, log);
    Ok(())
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
