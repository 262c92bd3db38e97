//! Bytes that are appended once and then read from any thread. Only the latest stay in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::error::ErrorKind;

const MEMORY_BYTES: usize = 24 << 20;

#[derive(Default)]
pub(super) struct Store {
    file: Option<File>,
    file_bytes: u64,
    latest: Vec<u8>,
}

impl Store {
    pub fn append(&mut self, bytes: &[u8]) -> Result<Range<u64>, ErrorKind> {
        if self.latest.len() + bytes.len() > MEMORY_BYTES {
            let failed = ErrorKind::temporary("unpacking its trace to");
            self.spill().map_err(failed)?;
        }
        let start = self.file_bytes + self.latest.len() as u64;
        self.latest.extend_from_slice(bytes);
        Ok(start..start + bytes.len() as u64)
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all_at(&self.latest, self.file_bytes)?;
        self.file_bytes += self.latest.len() as u64;
        self.latest.clear();
        Ok(())
    }

    /// `range` is one that [`Self::append`] gave, so it is in one place.
    pub fn read(&self, range: &Range<u64>) -> io::Result<Cow<'_, [u8]>> {
        let length = (range.end - range.start) as usize;
        if let Some(file) = self.file.as_ref().filter(|_| range.start < self.file_bytes) {
            let mut bytes = vec![0; length];
            file.read_exact_at(&mut bytes, range.start)?;
            return Ok(bytes.into());
        }
        Ok(self.latest[(range.start - self.file_bytes) as usize..][..length].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_from_the_file_and_from_memory() {
        let mut store = Store::default();
        let part = |n: u8| vec![n; MEMORY_BYTES / 3 + usize::from(n)];
        let ranges = [0, 1, 2, 3, 4].map(|n| store.append(&part(n)).unwrap());
        assert!(store.file_bytes > MEMORY_BYTES as u64 && store.latest.len() < MEMORY_BYTES);
        for (n, range) in (0..).zip(&ranges) {
            assert!(store.read(range).unwrap() == part(n), "part {n}");
        }
    }
}
