//! Inflating compressed debug sections.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use object::LittleEndian as Le;
use object::elf::{CompressionHeader64, ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD};

use super::MAX_SECTION_BYTES;

/// Inflates a section that has the `SHF_COMPRESSED` flag.
pub(super) fn inflate(section: &[u8]) -> Option<Vec<u8>> {
    let (header, data) = object::pod::from_bytes::<CompressionHeader64<Le>>(section).ok()?;
    let size = header.ch_size.get(Le);
    match header.ch_type.get(Le) {
        ELFCOMPRESS_ZLIB => read_exactly(ZlibDecoder::new(data), size),
        ELFCOMPRESS_ZSTD => read_exactly(zstd::Decoder::with_buffer(data).ok()?, size),
        _ => None,
    }
}

/// Inflates a `.zdebug_` section: `ZLIB`, a big-endian size, then the stream.
pub(super) fn inflate_gnu(section: &[u8]) -> Option<Vec<u8>> {
    let (size, data) = section.strip_prefix(b"ZLIB")?.split_first_chunk()?;
    read_exactly(ZlibDecoder::new(data), u64::from_be_bytes(*size))
}

fn read_exactly(decoder: impl Read, size: u64) -> Option<Vec<u8>> {
    if size > MAX_SECTION_BYTES {
        return None;
    }
    // The buffer grows with the data, not with the size claimed. Asking for one byte more makes
    // the decoder reach its checksum.
    let mut bytes = Vec::new();
    decoder.take(size + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 == size).then_some(bytes)
}
