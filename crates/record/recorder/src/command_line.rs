//! A command line, as it is recorded.

use core::ptr::NonNull;

use wakeline_unwind::heap;

use crate::sys;

/// A longer command line is cut in the log.
const MAX_BYTES: usize = 60_000;

/// Bytes in a buffer that grows to fit the longest line so far. All-zero bytes are an empty one.
pub struct CommandLine {
    first: Option<NonNull<u8>>,
    length: usize,
    capacity: usize,
}

impl CommandLine {
    /// The bytes so far.
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: `push` has written that many.
        (self.first).map_or(&[], |first| unsafe {
            core::slice::from_raw_parts(first.as_ptr(), self.length)
        })
    }

    pub(crate) fn clear(&mut self) {
        self.length = 0;
    }

    /// Appends as much of `bytes` as is kept.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> &mut Self {
        let end = (self.length + bytes.len()).min(MAX_BYTES);
        if end > self.capacity {
            sys::without_signals(|| self.grow(end.next_power_of_two().max(1024)));
        }
        let count = end.min(self.capacity) - self.length;
        if let Some(first) = self.first {
            // SAFETY: the buffer has room for that many more.
            unsafe { (first.add(self.length).as_ptr()).copy_from(bytes.as_ptr(), count) };
            self.length += count;
        }
        self
    }

    pub(crate) fn mask_secrets(&mut self) {
        if let Some(first) = self.first {
            // SAFETY: `push` has written that many, and the buffer is this value's alone.
            let line = unsafe { core::slice::from_raw_parts_mut(first.as_ptr(), self.length) };
            self.length = sys::without_signals(|| wakeline_spool_format::mask_secrets(line));
        }
    }

    fn grow(&mut self, capacity: usize) {
        if let Some(larger) = heap::allocate::<u8>(capacity) {
            // SAFETY: the block is new, and larger.
            unsafe { (larger.as_ptr()).copy_from(self.as_bytes().as_ptr(), self.length) };
            (self.first, self.capacity) = (Some(larger), capacity);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_its_bytes_as_it_grows_until_it_is_cut() {
        let mut line = CommandLine {
            first: None,
            length: 0,
            capacity: 0,
        };
        let mut expected = std::vec::Vec::new();
        for byte in 0..70 {
            line.push(&[byte; 999]);
            expected.extend_from_slice(&[byte; 999]);
        }
        assert!(line.as_bytes() == &expected[..MAX_BYTES]);
    }
}
