//! Telling a log from its first bytes.

use std::io::{BufRead, BufReader, Read};

use super::fields::{ByteOrder, Fields, before_nul};

/// How much of a file [`is_log`] needs.
pub const PREFIX_BYTES: usize = 16;
const MAGIC: u64 = 6_567_223;

pub(super) fn byte_order(prefix: &[u8]) -> Option<ByteOrder> {
    let magic = prefix.get(8..PREFIX_BYTES)?;
    let orders = [ByteOrder::Little, ByteOrder::Big];
    (orders.into_iter()).find(|&order| Fields::new(magic, order).u64() == MAGIC)
}

/// The version string, if the bytes start with one such as `3.41`.
fn version(prefix: &[u8]) -> Option<&str> {
    let text = before_nul(prefix.get(..8)?);
    let is_version = matches!(text, [b'1'..=b'9', b'.', b'0'..=b'9', b'0'..=b'9']);
    str::from_utf8(text).ok().filter(|_| is_version)
}

/// Whether a file that starts with `prefix` is a log of Darshan 3 or later, perhaps cut short.
pub fn is_log(prefix: &[u8]) -> bool {
    let is_cut = prefix.len() < PREFIX_BYTES && matches!(prefix, [b'3', b'.', _, _, 0, ..]);
    is_cut || byte_order(prefix).is_some()
}

/// The version of a log of Darshan 1.x or 2.x, which is one gzip or bzip2 file.
///
/// No more of `file` is read than it takes to decode its first bytes.
pub fn old_version(file: impl Read) -> Option<String> {
    // That is at most one bzip2 block.
    let mut file = BufReader::new(file.take(1 << 20));
    let mut inner = [0; 8];
    match file.fill_buf().ok()? {
        [0x1f, 0x8b, ..] => flate2::bufread::GzDecoder::new(file).read_exact(&mut inner),
        [b'B', b'Z', b'h', ..] => bzip2::bufread::BzDecoder::new(file).read_exact(&mut inner),
        _ => file.read_exact(&mut inner),
    }
    .ok()?;
    let old = version(&inner).filter(|version| version.starts_with(['1', '2']));
    old.map(str::to_owned)
}
