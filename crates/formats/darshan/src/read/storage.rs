//! Where a log's bytes are.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub(super) enum Storage {
    File { file: File, size: u64 },
    Memory(Vec<u8>),
}

impl Storage {
    pub fn size(&self) -> u64 {
        match self {
            Self::File { size, .. } => *size,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File { file, .. } => file.read_exact_at(buffer, offset),
            Self::Memory(bytes) => {
                let rest = usize::try_from(offset).ok().and_then(|at| bytes.get(at..));
                io::Read::read_exact(&mut rest.unwrap_or_default(), buffer)
            }
        }
    }
}
