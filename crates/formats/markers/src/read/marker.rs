//! A marker that was read.

use std::borrow::Cow;

use crate::Numbers;

/// One whole marker, borrowed from the reader's buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marker<'a> {
    /// Its numbers.
    pub numbers: Numbers,
    /// An opaque token for the kind of invocation. `0` means none.
    pub hid: Text<'a>,
    /// The span's name.
    pub name: Text<'a>,
    /// Its `clk` attribute: another clock than the monotonic one.
    pub clock: Option<Text<'a>>,
    /// Its `rank` attribute, if that is a number.
    pub rank: Option<u32>,
    /// `inv`, unless that is 0. Then `round=0` means the round of that number.
    pub round: Option<u64>,
    /// From the first attribute that has no field above to the record's end.
    pub(super) others: &'a [u8],
    /// Which of the words of `others` do have one, as a bit for each of the first 64.
    pub(super) taken: u64,
}

/// A name, key or value, still percent-encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text<'a>(pub(super) &'a [u8]);

impl<'a> Text<'a> {
    /// The bytes as the log has them. One text can have several spellings.
    pub fn encoded(self) -> &'a [u8] {
        self.0
    }

    /// The text itself. A `%` without two hexadecimal digits stays, and invalid UTF-8 becomes U+FFFD.
    pub fn decoded(self) -> Cow<'a, str> {
        if !self.0.contains(&b'%') {
            return String::from_utf8_lossy(self.0);
        }
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let (mut bytes, mut rest) = (Vec::new(), self.0);
        while let [first, after @ ..] = rest {
            if let [b'%', high, low, after @ ..] = rest
                && let (Some(high), Some(low)) = (digit(high), digit(low))
            {
                bytes.push((high << 4 | low) as u8);
                rest = after;
            } else {
                bytes.push(*first);
                rest = after;
            }
        }
        String::from_utf8_lossy(&bytes).into_owned().into()
    }
}
