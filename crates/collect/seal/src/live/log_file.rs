//! The partial log, written so that a full disk delays it and does not spoil it.

use std::io::{self, Write};

use crate::disk::PartialLog;

/// Takes every write into memory, where it stays until the file is known to have it.
pub struct LogFile {
    file: PartialLog,
    /// What follows the file's first `safe_bytes`, and how much of that has been written.
    pending: Vec<u8>,
    safe_bytes: u64,
    written: usize,
}

impl LogFile {
    pub fn new(file: PartialLog) -> Self {
        Self {
            file,
            pending: Vec::new(),
            safe_bytes: 0,
            written: 0,
        }
    }

    fn write_pending(&mut self) -> io::Result<()> {
        let offset = self.safe_bytes + self.written as u64;
        self.file.write_at(&self.pending[self.written..], offset)?;
        self.written = self.pending.len();
        Ok(())
    }

    /// Makes sure that the file has everything so far. After a failure it can be called again.
    pub fn commit(&mut self) -> io::Result<()> {
        self.write_pending()?;
        if !self.pending.is_empty() {
            // The kernel forgets the pages that it could not write.
            self.file.confirm().inspect_err(|_| self.written = 0)?;
        }
        self.safe_bytes += self.pending.len() as u64;
        self.pending.clear();
        self.written = 0;
        Ok(())
    }
}

impl Write for LogFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    /// A failure is left for [`Self::commit`] to meet again.
    fn flush(&mut self) -> io::Result<()> {
        let _ = self.write_pending();
        Ok(())
    }
}
