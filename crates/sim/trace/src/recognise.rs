//! Telling a trace's format from its first unpacked bytes.

use std::path::Path;

use crate::champsim;
use crate::container;
use crate::drmemtrace;
use crate::error::ErrorKind;
use crate::header::{Format, Header};
use crate::records::Records;

/// 48 of ChampSim's records, or 32 of the longer kind.
const PREFIX_BYTES: usize = 3072;

/// A file's records, and a header that has only the format and the container so far.
pub(crate) fn open(path: &Path) -> Result<(Header, Records), ErrorKind> {
    let (container, bytes) = container::open(path)?;
    let mut records = Records::new(bytes);
    let prefix = records.peek(PREFIX_BYTES);
    let format = if drmemtrace::starts(prefix) {
        Format::Drmemtrace
    } else if is_raw(prefix) {
        return Err(ErrorKind::Raw);
    } else if let Some(format) = champsim::recognise(prefix) {
        format
    } else {
        return Err(records.failure().unwrap_or(ErrorKind::Unrecognised));
    };
    Ok((Header::new(format, container), records))
}

/// Raw files have 8-byte entries whose top three bits are a type. They open with an extended entry
/// (6) whose next five bits say header (0 or 4), then the thread (2).
fn is_raw(prefix: &[u8]) -> bool {
    matches!(prefix.get(7), Some(0xc0 | 0xc4)) && prefix.get(15).is_some_and(|top| top >> 5 == 2)
}
