//! Why an input cannot be opened.

use std::io;
use std::path::{Path, PathBuf};

/// An input that cannot be opened. The message names the file, the cause and the next step.
#[derive(Debug, thiserror::Error)]
// `{:?}` escapes control characters and invalid UTF-8, so that a name stays text on a terminal.
#[error("cannot read {path:?}: {cause}")]
pub struct Error {
    pub(crate) path: PathBuf,
    pub(crate) cause: ErrorKind,
}

impl Error {
    /// The input, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the input could be read, but is empty or is text without span markers.
    pub fn is_blank(&self) -> bool {
        matches!(
            self.cause,
            ErrorKind::Empty | ErrorKind::NoMarkers | ErrorKind::GzipWithoutMarkers
        )
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ErrorKind {
    #[error("there is no such file; check the name, or make a log with `wakeline run -- COMMAND`")]
    Missing,
    #[error(
        "permission denied; a log is private to the user who made it, so ask its owner for access"
    )]
    Forbidden,
    #[error("it is a directory; name a log file in it")]
    Directory,
    #[error(
        "it holds no parts of a log; wait until the job has started, or use `wakeline recover` \
         on its spools"
    )]
    NoParts,
    #[error("cannot read its part {part:?}: {cause}")]
    Part {
        part: PathBuf,
        cause: Box<ErrorKind>,
    },
    #[error(
        "{doing} a temporary file in {:?} failed: {error}; \
         set TMPDIR to a writable folder with enough room",
        std::env::temp_dir()
    )]
    Temporary {
        doing: &'static str,
        error: io::Error,
    },
    #[error("it is a terminal; name a log file, or send one through a pipe")]
    Terminal,
    #[error("it is empty; check that the run or the copy that made it has finished")]
    Empty,
    #[error("it is {what}, not a Wakeline log; {advice}")]
    Unrecognised {
        what: &'static str,
        advice: &'static str,
    },
    #[error(
        "it is text with no [STRACE] span markers; keep the standard error of a run with \
         WAKELINE_LOG=timing, or name a log made by `wakeline run -o LOG -- COMMAND`"
    )]
    NoMarkers,
    #[error(
        "it is gzip data with no [STRACE] span markers; if it holds a Wakeline log, pass \
         `<(zcat FILE)`"
    )]
    GzipWithoutMarkers,
    #[error("it is gzip data that cannot be unpacked ({0}); check it with zcat, and copy it again")]
    BrokenGzip(io::Error),
    #[error("{0}; check the name and the file system that holds it")]
    Io(io::Error),
    #[error(transparent)]
    Log(wakeline_wake::Error),
    #[error(transparent)]
    Darshan(#[from] wakeline_darshan::Error),
    #[error("it is {0}, not a Darshan log; {1}")]
    NotDarshan(&'static str, &'static str),
}

impl ErrorKind {
    /// For a failure in a temporary file. `doing` ends with the word that comes before that file.
    pub fn temporary(doing: &'static str) -> impl Fn(io::Error) -> Self {
        move |error| Self::Temporary { doing, error }
    }

    /// Whether the input, or one of its parts, was not there.
    pub fn is_missing(&self) -> bool {
        match self {
            Self::Part { cause, .. } => cause.is_missing(),
            other => matches!(other, Self::Missing),
        }
    }
}

impl From<io::Error> for ErrorKind {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::PermissionDenied => Self::Forbidden,
            io::ErrorKind::IsADirectory => Self::Directory,
            _ => Self::Io(error),
        }
    }
}

impl From<wakeline_wake::Error> for ErrorKind {
    fn from(error: wakeline_wake::Error) -> Self {
        match error {
            wakeline_wake::Error::Io(error) => error.into(),
            wakeline_wake::Error::Part { path, cause } => Self::Part {
                part: path,
                cause: Box::new((*cause).into()),
            },
            other => Self::Log(other),
        }
    }
}
