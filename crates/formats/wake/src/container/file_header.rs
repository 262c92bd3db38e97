//! The first bytes of a log, which have this layout in every format.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::section::{self, Header};
use crate::Error;
use crate::FORMAT_VERSION;

/// How much of a file's start [`is_log`] looks at.
pub const PREFIX_BYTES: usize = LENGTH + section::MAX_HEADER_BYTES;

pub(crate) const LENGTH: usize = 16;

const MAGIC: [u8; 8] = *b"\x89WAKE\r\n\x1a";

pub(crate) fn encode(version: u32) -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &version.to_le_bytes()].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Whether a file that starts with `prefix` is a log, of any format and in any state of repair.
///
/// Pass the first [`PREFIX_BYTES`], or the whole of a shorter file.
pub fn is_log(prefix: &[u8]) -> bool {
    let cut_in_magic = !prefix.is_empty() && MAGIC.starts_with(prefix);
    let has_section = || prefix.get(LENGTH..).and_then(Header::decode).is_some();
    prefix.starts_with(&MAGIC) || cut_in_magic || has_section()
}

/// Whether the file at `path` can be read, and starts as a log does.
pub fn is_log_file(path: &std::path::Path) -> bool {
    use std::io::Read;
    let mut prefix = Vec::new();
    let file = std::fs::File::open(path);
    let read = file.and_then(|file| file.take(PREFIX_BYTES as u64).read_to_end(&mut prefix));
    read.is_ok() && is_log(&prefix)
}

/// Returns the log's format, or `None` if the header is too damaged to tell.
pub(crate) fn read(file: &File, file_bytes: u64) -> Result<Option<u32>, Error> {
    let mut prefix = vec![0; file_bytes.min(PREFIX_BYTES as u64) as usize];
    file.read_exact_at(&mut prefix, 0)?;
    if !prefix.is_empty() && !is_log(&prefix) {
        return Err(Error::NotALog);
    }
    let Some(header) = prefix.first_chunk::<LENGTH>() else {
        return Err(Error::CutInHeader { bytes: file_bytes });
    };
    let version = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
    if version == 0 || encode(version) != header {
        Ok(None)
    } else if version > FORMAT_VERSION {
        Err(Error::NewerFormat { version })
    } else {
        Ok(Some(version))
    }
}
