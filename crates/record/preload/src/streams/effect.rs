//! What a stream function did for the program, and counting it.

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;

use libc::{EOF, FILE};

use super::Stream;
use crate::files::{Descriptor, Direction};

/// What a call did, whether or not it reached the kernel. Its fields are plain words, so that it
/// travels in registers.
#[derive(Clone, Copy)]
pub enum Effect {
    /// It failed, moved nothing, or only asked.
    Nothing,
    Read(u64),
    Wrote(u64),
    Flushed,
    /// It set the position: to this, or to somewhere unknown if this is negative.
    Positioned(i64),
}

impl Effect {
    #[inline(always)]
    pub fn moved(direction: Direction, bytes: usize) -> Self {
        match (bytes as u64, direction) {
            (0, _) => Self::Nothing,
            (bytes, Direction::Read) => Self::Read(bytes),
            (bytes, Direction::Write) => Self::Wrote(bytes),
        }
    }

    /// For a function that returns its byte, or `EOF`.
    #[inline(always)]
    pub fn byte(direction: Direction, result: c_int) -> Self {
        Self::moved(direction, (result != EOF).into())
    }

    /// For a function that returns how many bytes it moved, or a negative number.
    #[inline(always)]
    pub fn counted(direction: Direction, result: isize) -> Self {
        Self::moved(direction, result.max(0) as usize)
    }

    /// For a function that moves a string and `extra` more bytes.
    ///
    /// # Safety
    ///
    /// If the call `succeeded`, `text` is a string.
    #[inline(always)]
    pub unsafe fn text(
        direction: Direction,
        succeeded: bool,
        text: *const c_char,
        extra: usize,
    ) -> Self {
        match succeeded {
            // SAFETY: the caller's promise.
            true => Self::moved(direction, unsafe { libc::strlen(text) } + extra),
            false => Self::Nothing,
        }
    }

    /// For a function that returns 0 once it has flushed.
    #[inline(always)]
    pub fn flush(result: c_int) -> Self {
        match result {
            0 => Self::Flushed,
            _ => Self::Nothing,
        }
    }

    /// For a function that returns 0 once it has set the position.
    ///
    /// # Safety
    ///
    /// `stream` is null or open.
    pub unsafe fn seek(stream: *mut FILE, result: c_int) -> Self {
        // SAFETY: the caller's promise.
        match unsafe { super::descriptor_of(stream) } >= 0 && result == 0 {
            // SAFETY: a stream with a descriptor is open, and has the whole structure.
            true => Self::Positioned(unsafe { Stream::position(stream) }),
            false => Self::Nothing,
        }
    }

    /// Counts a transfer that the buffer served, both as that and as a buffered call. Returns
    /// `false` if it is something else, or does not fit.
    #[inline(always)]
    pub fn pack(self, file: &Descriptor) -> bool {
        match self {
            Self::Read(bytes) => file.stream.pack(Direction::Read, bytes),
            Self::Wrote(bytes) => file.stream.pack(Direction::Write, bytes),
            _ => false,
        }
    }

    /// Counts any effect, but not its call as a buffered one.
    pub fn count(self, file: &Descriptor) {
        file.unpack_stream();
        match self {
            Self::Nothing => {}
            Self::Read(bytes) => file.stream.add(Direction::Read, 1, bytes),
            Self::Wrote(bytes) => file.stream.add(Direction::Write, 1, bytes),
            Self::Flushed => _ = file.stream.flushes.fetch_add(1, Relaxed),
            Self::Positioned(position) => file.stream.seek(position.try_into().ok()),
        }
    }
}
