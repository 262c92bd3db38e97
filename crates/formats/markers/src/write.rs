//! Formatting a marker.

use std::fmt::{self, Display, Write};

use crate::{Line, Numbers};

/// Linux's `PIPE_BUF`: the most that a pipe takes in one piece. No marker's record is longer.
pub const MAX_MARKER_BYTES: usize = 4096;

const MAX_PREFIX_BYTES: usize = 1024;
const MAX_CLOCK_BYTES: usize = 256;
const TRUNCATED: &[u8] = b" truncated=1";
const ATTRIBUTES_END: usize = MAX_MARKER_BYTES - TRUNCATED.len() - 1;
/// Leaves room for the fields that say what a span's times mean, which are never left out.
const NAME_END: usize = ATTRIBUTES_END - MAX_CLOCK_BYTES - 80;

/// A marker to be written.
#[derive(Clone, Copy, Default)]
pub struct NewMarker<'a> {
    /// Its numbers.
    pub numbers: Numbers,
    /// The kind of invocation. 0 means none.
    pub hid: u64,
    /// The span's name.
    pub name: &'a str,
    /// The clock of its times, if that is not the monotonic one.
    pub clock: Option<&'a str>,
    /// The process's rank in a parallel job.
    pub rank: Option<u32>,
    /// Whether it belongs to a round numbered 0, which `inv` cannot say.
    pub in_round_zero: bool,
    /// Further keys and values.
    pub attributes: &'a [(&'a str, &'a dyn Display)],
}

impl Line {
    /// Ends the record with a marker and a line end, within [`MAX_MARKER_BYTES`].
    ///
    /// Attributes that do not fit are left out, an overlong name or clock is cut, and then
    /// `truncated=1` is added. The prefix that the line already holds is cut at 1,024 bytes.
    pub fn finish_with_marker(&mut self, marker: &NewMarker<'_>) {
        let numbers = &marker.numbers;
        self.truncate(MAX_PREFIX_BYTES);
        self.push_field(b"[STRACE] v=1 pid=", numbers.pid.into());
        self.push_field(b" tid=", numbers.tid);
        self.push_field(b" inv=", numbers.inv);
        self.push_field(b" hid=", marker.hid);
        self.push_field(b" depth=", numbers.depth.into());
        self.push(b" name=");
        let mut is_whole = self.encoding(NAME_END).write_str(marker.name).is_ok();
        self.push_field(b" ts=", numbers.start_ns);
        self.push_field(b" dur=", numbers.duration_ns);
        if let Some(clock) = marker.clock {
            self.push(b" clk=");
            let end = self.len() + MAX_CLOCK_BYTES;
            is_whole &= self.encoding(end).write_str(clock).is_ok();
        }
        if let Some(rank) = marker.rank {
            self.push_field(b" rank=", rank.into());
        }
        if marker.in_round_zero {
            self.push(b" round=0");
        }
        for (key, value) in marker.attributes {
            let before = self.len();
            if self.push_attribute(key, value).is_err() {
                self.truncate(before);
                is_whole = false;
            }
        }
        if !is_whole {
            self.push(TRUNCATED);
        }
        self.push(b"\n");
    }

    #[inline(always)]
    fn push_field(&mut self, lead: &[u8], number: u64) {
        self.push(lead);
        self.push_number(number);
    }

    fn push_attribute(&mut self, key: &str, value: &dyn Display) -> fmt::Result {
        self.push(b" ");
        match key {
            // A word with no key would end the record.
            "" => return Err(fmt::Error),
            // Encoded, it is an ordinary attribute and does not move the span to another clock.
            "clk" => self.push(b"%63lk"),
            _ => self.encoding(ATTRIBUTES_END).write_str(key)?,
        }
        self.push(b"=");
        write!(self.encoding(ATTRIBUTES_END), "{value}")?;
        match self.len() {
            ..=ATTRIBUTES_END => Ok(()),
            _ => Err(fmt::Error),
        }
    }

    #[inline]
    fn encoding(&mut self, end: usize) -> Encoding<'_> {
        Encoding { line: self, end }
    }
}

/// Percent-encodes into a line, and fails at the first character that would pass `end`.
struct Encoding<'a> {
    line: &'a mut Line,
    end: usize,
}

#[inline]
fn is_plain(byte: u8) -> bool {
    byte.is_ascii_graphic() & (byte != b'%') & (byte != b'=') & (byte != b'[') & (byte != b']')
}

impl Write for Encoding<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let all_plain = text.bytes().fold(true, |all, byte| all & is_plain(byte));
        if all_plain && self.line.len() + text.len() <= self.end {
            self.line.push(text.as_bytes());
            return Ok(());
        }
        text.chars().try_for_each(|it| self.write_char(it))
    }

    fn write_char(&mut self, character: char) -> fmt::Result {
        let mut buffer = [0; 4];
        let bytes = character.encode_utf8(&mut buffer).as_bytes();
        let stays = match bytes {
            [byte] => is_plain(*byte),
            _ => !character.is_whitespace() && !character.is_control(),
        };
        if self.line.len() + bytes.len() * if stays { 1 } else { 3 } > self.end {
            return Err(fmt::Error);
        }
        if stays {
            self.line.push(bytes);
            return Ok(());
        }
        (bytes.iter()).try_for_each(|byte| write!(self.line, "%{byte:02X}"))
    }
}
