//! Why a log, or one section of it, cannot be read.

use std::io;
use std::path::PathBuf;

use crate::FORMAT_VERSION;

/// Why nothing at all can be read from a log. Lesser trouble becomes a gap.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused a read or a write.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file holds something else.
    #[error("it is not a Wakeline log; make one with `wakeline run -o LOG -- COMMAND`")]
    NotALog,
    /// The file ends inside its header.
    #[error(
        "the log is cut short after {bytes} bytes and holds no records; \
         copy it again, or repeat the run"
    )]
    CutInHeader {
        /// The size of the file.
        bytes: u64,
    },
    /// A later release wrote the log.
    #[error(
        "the log has format {version}, which is newer than this release reads \
         (up to {FORMAT_VERSION}); upgrade Wakeline to read it"
    )]
    NewerFormat {
        /// The format that the log states.
        version: u32,
    },
    /// One of the logs to be joined cannot be read.
    #[error("cannot read the part {path:?}: {cause}")]
    Part {
        /// The part, as it was given.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
}

/// Why one section cannot be used, as the end of a sentence about that section.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("reading it failed: {0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Invalid(&'static str),
}

pub(crate) const TIME_OVERFLOWS: Fault = Fault::Invalid("a time in it overflows");

/// Fails with `problem` unless `holds`.
pub(crate) fn ensure(holds: bool, problem: &'static str) -> Result<(), Fault> {
    if holds {
        Ok(())
    } else {
        Err(Fault::Invalid(problem))
    }
}
