//! What a joined log says of damage that was left behind in a part.

use crate::error::Fault;
use crate::wire::{Cursor, Put};

/// Enough to earn all the placeholders that a log can have.
const MAX_PADDING_BYTES: u64 = 1 << 20;

/// Padding stands in for the lost bytes, because a reader grants placeholders for bytes that are
/// in the file and never for a number that is merely stated.
pub(crate) fn encode(detail: &str, lost_bytes: u64) -> Vec<u8> {
    let mut out = Vec::new();
    out.bytes(detail);
    out.bytes(vec![0; lost_bytes.min(MAX_PADDING_BYTES) as usize]);
    out
}

pub(crate) fn decode<'a>(from: &mut Cursor<'a>) -> Result<&'a str, Fault> {
    from.text()
}
