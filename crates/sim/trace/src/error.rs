//! Why a trace cannot be read, or cannot be read further.

use std::io;
use std::path::{Path, PathBuf};

/// A problem with one file. The message names the file, the cause and the next step.
#[derive(Debug, thiserror::Error)]
// `{:?}` escapes control characters and invalid UTF-8, so that a name stays text on a terminal.
#[error("{:?} {}", .0.0, .0.1)]
pub struct Error(Box<(PathBuf, ErrorKind)>);

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Into<ErrorKind>) -> Self {
        Self(Box::new((path.to_owned(), cause.into())))
    }

    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.0.0
    }

    /// Whether the file is a trace that is cut or corrupt, so that what came before may be used.
    pub fn is_damage(&self) -> bool {
        matches!(self.0.1, ErrorKind::Cut | ErrorKind::Corrupt(_))
    }

    pub(crate) fn cause(&self) -> &ErrorKind {
        &self.0.1
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ErrorKind {
    #[error("does not exist; check the name, or capture a trace with `wakeline sim -- COMMAND`")]
    Missing,
    #[error("cannot be read: {0}; check its permissions and the file system that holds it")]
    Io(io::Error),
    #[error(
        "is a pipe or a device, and a trace is opened more than once; name the file itself, \
         which may stay compressed"
    )]
    NotAFile,
    #[error("is empty; check that the tracer or the copy that made it has finished")]
    Empty,
    #[error(
        "is not a drmemtrace or ChampSim trace; name one, or capture one with \
         `wakeline sim -- COMMAND`"
    )]
    Unrecognised,
    #[error(
        "holds no drmemtrace files; name a drmemtrace.*.dir folder, its trace folder, or a file"
    )]
    NoTraces,
    #[error("holds the traces of several runs or windows; name one of them, such as {0:?}")]
    SeveralTraces(PathBuf),
    #[error(
        "does not belong with {0:?}, which has another format or architecture; \
         keep each trace in a folder of its own, or name the files"
    )]
    Mixed(PathBuf),
    #[error(
        "is the tracer's raw output; convert it with `drrun -t drmemtrace -indir FOLDER \
         -tool basic_counts`, where FOLDER is the drmemtrace.*.dir, and name that folder"
    )]
    Raw,
    #[error("has drmemtrace version {0}, and versions 1 to 7 can be read; update Wakeline")]
    Version(u64),
    #[error("uses zip compression method {0}, or encryption; pack it again with deflate")]
    ZipMethod(u16),
    #[error("is cut short; copy it again, or trace again and let the program finish")]
    Cut,
    #[error("is corrupt ({0}); copy it again, or convert its raw files again")]
    Corrupt(String),
}

impl From<io::Error> for ErrorKind {
    /// Errors with no number from the system are a decompressor's.
    fn from(error: io::Error) -> Self {
        match (error.downcast::<Self>()).map_err(|error| (error.kind(), error)) {
            Ok(cause) => cause,
            Err((io::ErrorKind::NotFound, _)) => Self::Missing,
            Err((_, error)) if error.raw_os_error().is_some() => Self::Io(error),
            Err((io::ErrorKind::UnexpectedEof, _)) => Self::Cut,
            Err((_, error)) => Self::Corrupt(error.to_string()),
        }
    }
}

impl From<ErrorKind> for io::Error {
    fn from(cause: ErrorKind) -> Self {
        Self::other(cause)
    }
}
