//! Why a module's file cannot be used.

use std::io;

/// Why a module has no symbols. It displays as a clause for a gap's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// Nothing is at the module's path.
    #[error("the file no longer exists")]
    Missing,
    /// The file is not the one that ran.
    #[error("the file was rebuilt or replaced after it was loaded")]
    Replaced,
    /// The file could not be opened or read.
    #[error("the file cannot be read ({0})")]
    Unreadable(io::ErrorKind),
    /// What is at the path is not a regular file in 64-bit little-endian ELF.
    #[error("it is not a 64-bit ELF file")]
    NotElf,
    /// The module has neither a build id nor a stamp, so no file can be trusted.
    #[error("it has no build id and its file's attributes were not recorded")]
    NoIdentity,
}

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            io::ErrorKind::InvalidInput => Self::NotElf,
            kind => Self::Unreadable(kind),
        }
    }
}
