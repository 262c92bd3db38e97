//! The buffer that lines are written into. It avoids `format!`, which would take most of the time.

use std::fmt;

use wakeline_summary::units::digits;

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

    #[inline(always)]
    pub(super) fn number(&mut self, number: u64) -> &mut Self {
        digits(number, |word, used| _ = self.put(&word, used));
        self
    }

    /// A number in at least `width` columns, of which there are at most 16.
    #[inline]
    pub(super) fn padded(&mut self, number: u64, width: usize, fill: u8) -> &mut Self {
        let length = number.max(1).ilog10() as usize + 1;
        self.put(&[fill; 16], width.saturating_sub(length))
            .number(number)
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
