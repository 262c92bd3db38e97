//! One command and its descendants, recorded into one log on this node.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use wakeline_launch::{Command, Environment, StartError, Supervisor};
use wakeline_model::Exit;
use wakeline_mpi_abi::REDUCE_VARIABLE;
use wakeline_seal::{Options, Output, Sealed, Sealer, Spool, is_shortage};
use wakeline_wake::is_log_file;

use crate::no_log::give_up;
use crate::parallel::{outer_launch, under_batch_system};
use crate::settings::{exit_of, program_of};
use crate::{Error, Progress, Settings, Warn, leftover_spools};

/// Why a recording cannot start.
pub enum NoRecording {
    /// The user named a place that cannot be used.
    Refused(Error),
    /// No mistake of the user's, so the command should run all the same.
    Impossible(Error),
}

impl NoRecording {
    fn of(cause: &io::Error, error: &dyn Display) -> Self {
        match is_shortage(cause) {
            true => Self::Impossible(Error::new(error)),
            false => Self::Refused(Error::new(error)),
        }
    }
}

/// A log in the making.
pub struct Recording {
    /// First, so that it stops before its files are removed.
    sealer: Sealer,
    output: Output,
    spool: Spool,
    library: PathBuf,
    /// The log's path as the user gave it.
    log: PathBuf,
    linger: Duration,
}

/// A log that has been written.
pub struct Finished {
    /// What the sealer knows of it.
    pub sealed: Sealed,
    /// The log itself. Its name may be another run's by now.
    pub content: io::Result<File>,
    /// What became of the file that had its name, if the user should know.
    pub warning: Option<String>,
}

impl Recording {
    /// Makes the spool and starts its sealer.
    pub fn start(
        settings: &Settings,
        command: &Command,
        quiet: bool,
        warn: Warn,
    ) -> Result<Self, NoRecording> {
        let impossible = |error: &dyn Display| NoRecording::Impossible(Error::new(error));
        let (log, place) = (
            Path::new(&settings.log),
            settings.spool.as_ref().map(Path::new),
        );
        let mut output = Output::claim(log).map_err(|it| NoRecording::of(it.cause(), &it))?;
        let spool = Spool::create(place).map_err(|error| match Spool::chosen_place(place) {
            Some(_) => NoRecording::of(error.cause(), &error),
            None => impossible(&error),
        })?;
        // A batch system may kill this process, and then empty the temporary folders.
        if !under_batch_system() {
            output.hide_in(&spool);
        }
        if settings.keeps_old {
            output.keep_old();
        }
        leftover_spools(spool.path(), quiet)
            .into_iter()
            .for_each(warn);
        let library = wakeline_launch::install_library().map_err(|it| impossible(&it))?;
        let sealer = Sealer::start(Options {
            flushes: under_batch_system(),
            ..settings.sealer_options(&spool, output.writer(), command.arguments())
        });
        Ok(Self {
            sealer: sealer.map_err(|it| impossible(&it))?,
            output,
            spool,
            library,
            log: log.to_owned(),
            linger: settings.linger,
        })
    }

    fn environment(&self, mpi_reduce: bool) -> Environment {
        let mut environment = Environment::inherited();
        environment.preload(&self.library);
        let reduce = mpi_reduce.then(|| (REDUCE_VARIABLE.into(), "1".into()));
        let variables = [Some(self.sealer.environment()), outer_launch(), reduce];
        for (name, value) in variables.into_iter().flatten() {
            environment.set(&name, &value);
        }
        environment
    }

    /// Runs the command, and then waits a while for its descendants.
    pub fn trace(
        &self,
        supervisor: &Supervisor,
        command: &Command,
        mpi_reduce: bool,
        progress: Progress,
    ) -> Result<io::Result<ExitStatus>, StartError> {
        let sealer = &self.sealer;
        let expected = sealer.expect(&program_of(command), command.arguments());
        let environment = match expected.is_foreign() {
            true => Environment::inherited(),
            false => self.environment(mpi_reduce),
        };
        let child = supervisor.spawn(command, &environment)?;
        let pid = child.pid();
        sealer.command_started(expected, pid, None);
        let status = supervisor.wait(child);
        sealer.command_ended(pid, status.as_ref().map_or(Exit::Unknown, exit_of));
        if let Some(bytes) = supervisor.bytes_written() {
            sealer.command_wrote(bytes);
        }
        supervisor.linger(self.linger, || {
            let survivors = sealer.survivors().len();
            if survivors > 0 {
                progress(&format!(
                    "Waiting for descendants ({survivors} left); Ctrl-C ends the wait"
                ));
            }
            survivors > 0
        });
        Ok(status)
    }

    /// Writes the log. An error says where the records are kept instead.
    pub fn finish(self, command_succeeded: bool, progress: Progress) -> Result<Finished, Error> {
        let Self {
            sealer,
            mut output,
            spool,
            log,
            ..
        } = self;
        let sealed = match sealer.finish(progress) {
            Ok(sealed) => sealed,
            Err(error) => return Err(Error(give_up(&log, output, spool, &error))),
        };
        let backup = match output.publish(|old| command_succeeded && is_log_file(old)) {
            Ok(backup) => backup,
            Err(error) => return Err(Error(give_up(&log, output, spool, &error))),
        };
        let warning = backup.map(|backup| {
            let why = match (is_log_file(&backup), command_succeeded) {
                (false, _) => "it is not a Wakeline log",
                (true, false) => "the command failed",
                (true, true) if output.is_earlier(&backup) => "its .old name is taken",
                (true, true) => "another run wrote it meanwhile",
            };
            let (log, backup) = (log.display(), backup.display());
            format!("the earlier {log} is kept as {backup}, because {why}")
        });
        let content = output.content();
        // In this order, or a kill could leave a spool that lacks its partial log.
        drop((spool, output));
        Ok(Finished {
            sealed,
            content,
            warning,
        })
    }
}
