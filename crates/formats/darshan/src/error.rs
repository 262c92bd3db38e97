//! Why a log, or one region of it, cannot be read.

use std::{fmt, io};

use crate::{Module, limits};

/// A file that cannot be opened as a log. The message gives the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has no bytes.
    #[error("it is empty; check that the job or the copy that made it has finished")]
    Empty,
    /// It does not start as a log does.
    #[error("it is not a Darshan log; name one, which usually ends in .darshan")]
    NotALog,
    /// It is from Darshan 1.x or 2.x, whose layout is unrelated.
    #[error(
        "it is a log of Darshan's old format {0}, and only 3.00 to 3.41 are read; \
         use the darshan-parser of release 2.3.1"
    )]
    Old(String),
    /// Its version is none of 3.00 to 3.41.
    #[error(
        "its header gives the log version {0:?}, and only 3.00 to 3.41 are read; \
         use the tools of the Darshan release that wrote it"
    )]
    Version(String),
    /// The header or the job region, without which nothing else has a meaning, is unreadable.
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// The file could not be read.
    #[error("{0}; check the name and the file system that holds it")]
    Io(#[from] io::Error),
}

/// A part of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Region {
    /// The table of the other regions.
    Header,
    /// The job, its command line and its mounts.
    Job,
    /// The names of records.
    Names,
    /// A module's records.
    Module(Module),
}

impl fmt::Display for Region {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header => formatter.write_str("header"),
            Self::Job => formatter.write_str("job region"),
            Self::Names => formatter.write_str("name region"),
            Self::Module(module) => write!(formatter, "{module} region"),
        }
    }
}

/// The end of what can be read of a region.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the Darshan log's {region} {fault}")]
pub struct Damage {
    /// Where.
    pub region: Region,
    /// What.
    pub fault: Fault,
}

const COPY_AGAIN: &str = "copy the log again from where the job wrote it";

/// What is wrong with a region.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The file ends before it does.
    #[error("is cut short; {COPY_AGAIN}")]
    Cut,
    /// It fails to decompress, fails its checksum, or holds what no log can.
    #[error("is corrupt ({0}); {COPY_AGAIN}")]
    Corrupt(&'static str),
    /// It expands past [`limits::RATIO`].
    #[error(
        "expands to more than {} times its size, which is the limit; {COPY_AGAIN}",
        limits::RATIO
    )]
    Ratio,
    /// A count is negative, or past its limit in [`limits`].
    #[error("claims {count} {what}, and the limit is {limit}; {COPY_AGAIN}")]
    Count {
        /// What is counted.
        what: &'static str,
        /// The claim.
        count: i64,
        /// The limit.
        limit: u64,
    },
    /// Its records have a layout that this crate does not know.
    #[error(
        "has records of version {found}, and only 1 to {newest} are read; \
         use the tools of the Darshan release that wrote it"
    )]
    Version {
        /// The version in the header.
        found: u32,
        /// The newest that is read.
        newest: u32,
    },
    /// The system failed to read it.
    #[error("cannot be read ({0}); check the file system that holds it")]
    Io(io::ErrorKind),
}

impl Fault {
    /// `count`, if it is within `0..=limit`.
    pub(crate) fn check(what: &'static str, count: i64, limit: u64) -> Result<u64, Self> {
        let within = u64::try_from(count).ok().filter(|&count| count <= limit);
        within.ok_or(Self::Count { what, count, limit })
    }
}
