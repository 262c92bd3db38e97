//! Why a spool could not be made, read or sealed.

use std::io;
use std::path::{Path, PathBuf};

/// A failure that leaves no whole log. The spool is left as it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be used.
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        /// What was tried.
        action: &'static str,
        /// On which file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The log could not be written.
    #[error("cannot write the log: {0}")]
    Log(#[from] io::Error),
    /// The limits leave no room for records.
    #[error(
        "a spool of {0} bytes has no room for records; raise --spool-limit, and `ulimit -f` if it is set"
    )]
    NoRoom(u64),
    /// The folder holds something else.
    #[error(
        "{} is not a spool that this version of Wakeline can read; recover it with the version that made it",
        .0.display()
    )]
    NotASpool(PathBuf),
    /// The partial log cannot be continued.
    #[error("cannot continue the partial log {}: {cause}", path.display())]
    PartialLog {
        /// Where it is.
        path: PathBuf,
        /// What is wrong with it.
        cause: wakeline_wake::Error,
    },
}

impl Error {
    /// For `map_err` on an operation on `path`.
    pub(crate) fn on(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::File {
            action,
            path,
            cause,
        }
    }
}
