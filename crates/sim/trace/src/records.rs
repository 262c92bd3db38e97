//! Fixed-size records from a stream of bytes.

use std::io::{self, Read};

use crate::container::Bytes;
use crate::error::ErrorKind;

/// Small enough for 64 readers to stay in a last-level cache.
const BUFFER_BYTES: usize = 96 << 10;

pub(crate) struct Records {
    bytes: Bytes,
    buffer: Box<[u8]>,
    start: usize,
    end: usize,
    /// Held back until the bytes before it have been used.
    failure: Option<io::Error>,
}

impl Records {
    pub fn new(bytes: Bytes) -> Self {
        Self {
            bytes,
            buffer: vec![0; BUFFER_BYTES].into(),
            start: 0,
            end: 0,
            failure: None,
        }
    }

    /// The next record, if it is already unpacked.
    #[inline(always)]
    pub fn buffered<const N: usize>(&mut self) -> Option<&[u8; N]> {
        let record = self.buffer.get(self.start..self.end)?.first_chunk()?;
        self.start += N;
        Some(record)
    }

    /// All the records that are already unpacked.
    #[inline(always)]
    pub fn unread<const N: usize>(&self) -> &[[u8; N]] {
        self.buffer[self.start..self.end].as_chunks().0
    }

    /// Passes over some of those.
    #[inline(always)]
    pub fn skip<const N: usize>(&mut self, records: usize) {
        self.start += N * records;
    }

    /// The next record, or `None` at the end.
    pub fn next(&mut self, size: usize) -> Result<Option<&[u8]>, ErrorKind> {
        let available = self.peek(size).len();
        if available < size {
            return match self.failure() {
                Some(cause) => Err(cause),
                None if available == 0 => Ok(None),
                None => Err(ErrorKind::Cut),
            };
        }
        self.start += size;
        Ok(Some(&self.buffer[self.start - size..self.start]))
    }

    /// The next `size` bytes, or as many as there are before the end or a failure.
    pub fn peek(&mut self, size: usize) -> &[u8] {
        if self.end - self.start < size {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            while self.end < size && self.failure.is_none() {
                match self.bytes.read(&mut self.buffer[self.end..]) {
                    Ok(0) => break,
                    Ok(count) => self.end += count,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => self.failure = Some(error),
                }
            }
        }
        &self.buffer[self.start..self.end.min(self.start + size)]
    }

    /// Why [`Self::peek`] gave less than was asked, unless the bytes just ended.
    pub fn failure(&mut self) -> Option<ErrorKind> {
        self.failure.take().map(ErrorKind::from)
    }
}
