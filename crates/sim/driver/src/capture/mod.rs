//! Records a memory trace of a command, with a tracer that is already installed.
//!
//! Both tracers leave ordinary drmemtrace folders. The command keeps its arguments, its folder and
//! its standard streams, and runs to its end unless [`Request::end_after`] says otherwise. A failure
//! to store the trace does not stop it.

mod dynamorio;
mod lackey;
mod programs;
mod tracer;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

pub use tracer::Tracer;

/// The tracers that can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TracerKind {
    /// DynamoRIO's drmemtrace, which is much the faster and follows child processes.
    DynamoRio,
    /// Valgrind's lackey.
    Lackey,
}

impl TracerKind {
    /// Its name, for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::DynamoRio => "DynamoRIO",
            Self::Lackey => "Valgrind's lackey",
        }
    }
}

/// What to trace, and where to put it.
pub struct Request<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// An empty folder for the trace.
    pub folder: &'a Path,
    /// Ends the command once about this many instructions have been recorded.
    pub end_after: Option<u64>,
    /// Whether the command's standard output goes to standard error, to leave room for results.
    pub output_to_stderr: bool,
    /// Called once the command has started, and so no longer inherits from this process.
    pub started: &'a dyn Fn(),
}

impl Request<'_> {
    /// Starts a tracer, whose own arguments are complete.
    fn start(&self, mut tracer: Command) -> Result<Child, Error> {
        tracer.arg("--").args(self.command);
        if self.output_to_stderr {
            tracer.stdout(io::stderr());
        }
        let child = tracer
            .spawn()
            .map_err(|error| Error::running(&tracer, error))?;
        (self.started)();
        Ok(child)
    }
}

/// A finished recording.
#[derive(Debug)]
pub struct Captured {
    /// A folder for each traced process.
    pub traces: Vec<PathBuf>,
    /// How the command ended, unless [`Request::end_after`] ended it.
    pub status: Option<ExitStatus>,
    /// What the trace is known to lack, as sentences.
    pub omissions: Vec<String>,
}

/// Why there is no trace. The message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error(
        "found no tracer; install Valgrind (`apt install valgrind`), or DynamoRIO with its drrun \
         in PATH or its folder in DYNAMORIO_HOME"
    )]
    NoTracer,
    #[error(
        "only DynamoRIO can trace on this processor; put its drrun in PATH or its folder in \
         DYNAMORIO_HOME, and leave out --tracer"
    )]
    NeedsDynamoRio,
    #[error("found no {0}; put it in PATH, or leave out --tracer")]
    NotInstalled(&'static str),
    #[error("cannot run {program:?}: {error}; check how it is installed")]
    Running { program: OsString, error: io::Error },
    #[error(
        "cannot store the trace in {folder:?}: {error}; \
         name a folder with enough room in --save-trace or TMPDIR"
    )]
    Storing { folder: PathBuf, error: io::Error },
    #[error(
        "{tracer} recorded nothing ({status}); see its messages above, \
         or choose the other tracer with --tracer"
    )]
    Nothing {
        tracer: &'static str,
        status: ExitStatus,
    },
    #[error("DynamoRIO could not convert {folder:?}: {said}; try `--tracer lackey`")]
    Converting { folder: PathBuf, said: String },
}

impl Error {
    fn running(command: &Command, error: io::Error) -> Self {
        let program = command.get_program().to_owned();
        Self::Running { program, error }
    }

    fn storing(folder: &Path, error: impl Into<io::Error>) -> Self {
        let (folder, error) = (folder.to_owned(), error.into());
        Self::Storing { folder, error }
    }
}
