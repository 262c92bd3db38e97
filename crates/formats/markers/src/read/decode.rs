//! Undoing gzip and UTF-16.

use std::io::{self, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

const GZIP: &[u8] = b"\x1f\x8b";
const SAMPLE_BYTES: usize = 64;
const BUFFER_BYTES: usize = 64 << 10;

type Stream<'a> = Box<dyn Read + 'a>;
type ToUnit = fn([u8; 2]) -> u16;

/// Whether a file that starts with these bytes is text, in UTF-16 or not, or else gzip data.
pub fn looks_like_text(start: &[u8]) -> bool {
    start.starts_with(GZIP) || utf16_order(start).is_some() || !start.contains(&0)
}

/// Whether the start of a file, once decoded, is what a person would call text: apart from zeroes at
/// its ends, it has characters in it, and hardly any control character that terminals do not use.
pub fn is_text(start: &[u8]) -> bool {
    let mut text = Vec::new();
    // What comes before an error is judged.
    let _ = to_utf8(Box::new(start)).and_then(|it| it.take(1 << 20).read_to_end(&mut text));
    let text = String::from_utf8_lossy(&text);
    let text = text.trim_matches('\0');
    let is_odd = |it: &char| it.is_ascii_control() && !matches!(it, '\x07'..='\r' | '\x1b');
    text.contains(|it| it != char::REPLACEMENT_CHARACTER)
        && text.chars().filter(is_odd).count() <= text.len() / 200
}

/// Reads until `buffer` is full or the input ends. `filled` is right after an error too.
pub(super) fn fill(input: &mut dyn Read, buffer: &mut [u8], filled: &mut usize) -> io::Result<()> {
    while *filled < buffer.len() {
        match input.read(&mut buffer[*filled..]) {
            Ok(0) => break,
            Ok(count) => *filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(super) fn to_utf8(input: Stream<'_>) -> io::Result<Stream<'_>> {
    let (mut start, mut input) = peek(input)?;
    if start.starts_with(GZIP) {
        let compressed = BufReader::with_capacity(BUFFER_BYTES, input);
        (start, input) = peek(Box::new(MultiGzDecoder::new(compressed)))?;
    }
    Ok(match utf16_order(&start) {
        Some(to_unit) => Box::new(Utf16 {
            input,
            to_unit,
            undecoded: Vec::new(),
            decoded: Cursor::default(),
        }),
        None => input,
    })
}

/// The first bytes, and the stream with those bytes put back.
fn peek(mut input: Stream<'_>) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut start = Vec::new();
    (input.by_ref().take(SAMPLE_BYTES as u64)).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// Without a byte-order mark, UTF-16 shows as a zero in every other byte of mostly ASCII text.
fn utf16_order(start: &[u8]) -> Option<ToUnit> {
    let (units, _) = start[..start.len().min(SAMPLE_BYTES)].as_chunks::<2>();
    let orders: [ToUnit; 2] = [u16::from_le_bytes, u16::from_be_bytes];
    orders.into_iter().find(|to_unit| {
        let units = || units.iter().map(|pair| to_unit(*pair));
        let ascii = units().filter(|unit| (1..0x80).contains(unit)).count();
        units().next() == Some(0xfeff) || 2 * ascii > units().len()
    })
}

struct Utf16<'a> {
    input: Stream<'a>,
    to_unit: ToUnit,
    undecoded: Vec<u8>,
    decoded: Cursor<String>,
}

impl Utf16<'_> {
    /// Returns whether the input has more.
    fn decode_more(&mut self) -> io::Result<bool> {
        let mut bytes = [0; 16 << 10];
        let count = self.input.read(&mut bytes)?;
        self.undecoded.extend_from_slice(&bytes[..count]);
        let (pairs, _) = self.undecoded.as_chunks::<2>();
        let mut units: Vec<_> = pairs.iter().map(|pair| (self.to_unit)(*pair)).collect();
        // The first half of a surrogate pair waits for its second.
        units.pop_if(|unit| (0xd800..0xdc00).contains(unit));
        self.undecoded.drain(..2 * units.len());
        self.decoded = Cursor::new(String::from_utf16_lossy(&units));
        Ok(count > 0)
    }
}

impl Read for Utf16<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.decoded.read(out)?;
            if count > 0 || out.is_empty() || !self.decode_more()? {
                return Ok(count);
            }
        }
    }
}
