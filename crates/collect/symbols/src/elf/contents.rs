//! A file's bytes, read by position so that a file cut meanwhile gives an error and no signal.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::Attributes;
use rustix::fs::{Mode, OFlags};

/// An open regular file, or a copy of one.
#[derive(Debug)]
pub(crate) enum Contents {
    File(File),
    Copy { bytes: Vec<u8>, stamp: Attributes },
}

impl Contents {
    /// Opens a regular file. Anything else is refused unopened: opening a FIFO would block or
    /// wake its writer, and opening a device may act on it.
    pub fn open(path: &Path) -> io::Result<Self> {
        require_regular(&fs::metadata(path)?)?;
        // The path may have changed since the check.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        require_regular(&file.metadata()?)?;
        Ok(Self::File(file))
    }

    /// The file's attributes now; a copy keeps those of its original.
    pub fn stamp(&self) -> io::Result<Attributes> {
        match self {
            Self::Copy { stamp, .. } => Ok(*stamp),
            Self::File(file) => file.metadata().map(|metadata| Attributes::of(&metadata)),
        }
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(buffer, offset),
            Self::Copy { bytes, .. } => {
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                io::Read::read_exact(&mut &*rest, buffer)
            }
        }
    }
}

fn require_regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        "not a regular file",
    ))
}
