//! The trailer's head, checksums and compression.

use std::io::{self, BufWriter, Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;

use super::Trailer;
use crate::Log;

const MAGIC: &[u8; 8] = b"WAKESTAK";
const VERSION: u32 = 1;
const HEAD_BYTES: usize = 28;

/// The most that a trailer holds once it is decompressed.
pub const MAX_TRAILER_BYTES: usize = 1 << 30;

/// What a trailer may decompress to in a file of this size, so that a small file cannot take much
/// memory.
fn allowance(file_bytes: u64) -> u64 {
    let in_proportion = file_bytes.saturating_mul(16).saturating_add(1 << 20);
    in_proportion.min(MAX_TRAILER_BYTES as u64)
}

/// A trailer is there, but cannot be used. The log's regions are not affected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrailerError {
    /// It is from a later release.
    #[error("the stack trailer has version {0}, which is newer than this release reads")]
    Newer(u32),
    /// It is cut or corrupt.
    #[error("the stack trailer is damaged: {0}")]
    Damaged(&'static str),
    /// The file could not be read.
    #[error("the stack trailer cannot be read: {0}")]
    Io(#[from] io::Error),
}

fn ensure(holds: bool, fault: &'static str) -> Result<(), TrailerError> {
    holds.then_some(()).ok_or(TrailerError::Damaged(fault))
}

/// Higher levels take several times as long on a trailer's numbers, and gain little.
const LEVEL: u32 = 2;

impl Trailer {
    /// As it is stored, and its size before compression.
    fn compressed(&self, level: Compression) -> io::Result<(Vec<u8>, u64)> {
        let out = BufWriter::with_capacity(1 << 16, ZlibEncoder::new(Vec::new(), level));
        let encoder = postcard::to_io(self, out)
            .map_err(io::Error::other)?
            .into_inner()?;
        let raw_bytes = encoder.total_in();
        Ok((encoder.finish()?, raw_bytes))
    }

    /// Appends the trailer to a log of `offset` bytes.
    pub(crate) fn write(&self, out: &mut impl Write, offset: u64) -> io::Result<()> {
        let refuse = |kind, why| Err(io::Error::new(kind, why));
        if !self.is_consistent() {
            return refuse(
                io::ErrorKind::InvalidInput,
                "the trailer points past its lists",
            );
        }
        let (mut stored, raw_bytes) = self.compressed(Compression::new(LEVEL))?;
        if raw_bytes > MAX_TRAILER_BYTES as u64 {
            return refuse(
                io::ErrorKind::FileTooLarge,
                "the stacks take more than 1 GiB",
            );
        }
        if raw_bytes > allowance(offset + stored.len() as u64) {
            stored = self.compressed(Compression::none())?.0;
        }
        let (stored_bytes, raw_bytes) = (stored.len() as u32, raw_bytes as u32);
        let fields = [VERSION, stored_bytes, raw_bytes, crc32fast::hash(&stored)];
        let head = [&MAGIC[..], fields.map(u32::to_le_bytes).as_flattened()].concat();
        out.write_all(&head)?;
        out.write_all(&crc32fast::hash(&head).to_le_bytes())?;
        out.write_all(&stored)
    }
}

impl Log {
    /// The trailer; `None` if nothing follows the regions, or something else does. The stacks of a
    /// log of the stack-trace patch are given in the same form.
    ///
    /// # Errors
    ///
    /// There is a trailer, but it is damaged, too new or unreadable.
    pub fn trailer(&self) -> Result<Option<Trailer>, TrailerError> {
        if let Some(line_maps) = self.header().line_maps {
            return Ok(super::patch::stacks(self, line_maps)?);
        }
        let mut offset = self.end_of_regions();
        let mut take = |bytes: u64| -> io::Result<Vec<u8>> {
            let mut taken = vec![0; bytes.min(self.size_bytes().saturating_sub(offset)) as usize];
            if !taken.is_empty() {
                self.read_at(offset, &mut taken)?;
                offset += bytes;
            }
            Ok(taken)
        };
        let head = take(HEAD_BYTES as u64)?;
        let Some([version, stored_bytes, raw_bytes, checksum]) = parse_head(&head)? else {
            return Ok(None);
        };
        if version != VERSION {
            return Err(TrailerError::Newer(version));
        }
        let stored = take(stored_bytes.into())?;
        ensure(stored.len() == stored_bytes as usize, "it is cut short")?;
        ensure(
            crc32fast::hash(&stored) == checksum,
            "its checksum is wrong",
        )?;
        let allowed = allowance(self.size_bytes());
        let is_allowed = u64::from(raw_bytes) <= allowed;
        ensure(
            is_allowed,
            "it claims more than 16 times the log's size, or 1 GiB",
        )?;

        let mut raw = Vec::new();
        let mut decoder = ZlibDecoder::new(&stored[..]).take(u64::from(raw_bytes) + 1);
        let length = decoder.read_to_end(&mut raw).ok();
        ensure(length == Some(raw_bytes as usize), "it does not decompress")?;
        // Later releases may append fields.
        let trailer = postcard::from_bytes::<Trailer>(&raw).ok();
        let trailer = trailer.filter(Trailer::is_consistent);
        ensure(trailer.is_some(), "its content is impossible")?;
        Ok(trailer)
    }
}

/// The four fields between the magic and the head's own checksum.
fn parse_head(head: &[u8]) -> Result<Option<[u32; 4]>, TrailerError> {
    let has_magic = !head.is_empty() && head.iter().zip(MAGIC).all(|(a, b)| a == b);
    let Ok(head) = <&[u8; HEAD_BYTES]>::try_from(head) else {
        return ensure(!has_magic, "it is cut short").map(|()| None);
    };
    let (words, _) = head[MAGIC.len()..].as_chunks();
    let [fields @ .., checksum]: [u32; 5] = std::array::from_fn(|at| u32::from_le_bytes(words[at]));
    // Summing the true magic tells a trailer whose magic is damaged from foreign bytes.
    let has_checksum = crc32fast::hash(&[MAGIC, words[..4].as_flattened()].concat()) == checksum;
    ensure(has_magic == has_checksum, "its head is corrupt")?;
    Ok(has_magic.then_some(fields))
}
