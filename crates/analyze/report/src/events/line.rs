//! The buffer that lines are written into. It avoids `format!`, which would take most of the time.

use std::fmt;

/// What fits in this is copied whole, which needs no call, and the excess is written over.
const WINDOW: usize = 48;

/// Text that is written again and again.
pub(super) enum Piece {
    Short([u8; WINDOW], u8),
    Long(Vec<u8>),
}

impl From<String> for Piece {
    fn from(text: String) -> Self {
        let mut padded = [0; WINDOW];
        match padded.get_mut(..text.len()) {
            Some(start) => start.copy_from_slice(text.as_bytes()),
            None => return Self::Long(text.into()),
        }
        Self::Short(padded, text.len() as u8)
    }
}

impl Piece {
    /// Keeps its first `kept` bytes, and puts `text` after them.
    #[inline]
    pub(super) fn replace_end(&mut self, kept: usize, text: &str) {
        match self {
            Self::Short(padded, length) if kept + text.len() <= WINDOW => {
                padded[kept..][..text.len()].copy_from_slice(text.as_bytes());
                *length = (kept + text.len()) as u8;
            }
            Self::Short(padded, _) => {
                *self = Self::Long([&padded[..kept], text.as_bytes()].concat())
            }
            Self::Long(bytes) => _ = bytes.splice(kept.., text.bytes()),
        }
    }
}

#[derive(Default)]
pub(super) struct Line {
    bytes: Vec<u8>,
    /// How much of `bytes` is written. It may be lowered.
    pub(super) len: usize,
}

impl Line {
    pub(super) fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len]
    }

    /// Writes all of `bytes`, of which `used` count.
    #[inline(always)]
    fn put(&mut self, bytes: &[u8], used: usize) -> &mut Self {
        let start = self.len;
        match self.bytes.get_mut(start..start + bytes.len()) {
            Some(room) => room.copy_from_slice(bytes),
            None => self.grow(bytes),
        }
        self.len = start + used;
        self
    }

    #[cold]
    fn grow(&mut self, bytes: &[u8]) {
        self.bytes.truncate(self.len);
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.put(text.as_bytes(), text.len())
    }

    #[inline(always)]
    pub(super) fn piece(&mut self, piece: &Piece) -> &mut Self {
        match piece {
            Piece::Short(padded, length) => self.put(padded, usize::from(*length)),
            Piece::Long(bytes) => self.put(bytes, bytes.len()),
        }
    }

    #[inline]
    pub(super) fn number(&mut self, number: u64) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// A number in at least `width` columns, of which there are at most 16.
    #[inline]
    pub(super) fn padded(&mut self, number: u64, width: usize, fill: u8) -> &mut Self {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        self.put(&[fill; 16], width.saturating_sub(digits.len()))
            .text(digits)
    }

    #[inline(always)]
    pub(super) fn boolean(&mut self, value: bool) -> &mut Self {
        match value {
            true => self.text("true"),
            false => self.text("false"),
        }
    }
}

impl fmt::Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text(text);
        Ok(())
    }
}
