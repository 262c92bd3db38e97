//! Payloads as stored, and back.

use std::io;

use zstd::bulk::{Compressor, Decompressor};

use crate::error::{Fault, ensure};

pub(crate) const PLAIN: u8 = 0;
const ZSTD: u8 = 1;

/// The largest payload, before compression.
pub(crate) const MAX_RAW_BYTES: usize = 1 << 30;

/// No payload expands more than this, so that a small file cannot ask for much memory.
const MAX_RATIO: usize = 256;

/// Below this size a frame's own overhead outweighs what it saves.
const MIN_COMPRESSED_BYTES: usize = 96;

/// Below this size a piece does not repay an entropy table of its own.
const MIN_PIECE_BYTES: usize = 512;

const SKIPPABLE_FRAME: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();

pub(crate) fn is_known(codec: u8) -> bool {
    matches!(codec, PLAIN | ZSTD)
}

pub(crate) struct Shrinker {
    zstd: Compressor<'static>,
    stored: Vec<u8>,
}

impl Shrinker {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            zstd: Compressor::new(1)?,
            stored: Vec::new(),
        })
    }

    /// Returns the codec and the bytes to store. `seams` are ascending positions at which the
    /// nature of the data changes; the pieces between them compress better apart.
    pub fn shrink<'a>(&'a mut self, raw: &'a [u8], seams: &[usize]) -> io::Result<(u8, &'a [u8])> {
        if raw.len() < MIN_COMPRESSED_BYTES {
            return Ok((PLAIN, raw));
        }
        self.stored.clear();
        let mut start = 0;
        for &seam in seams {
            if (seam - start).min(raw.len() - seam) >= MIN_PIECE_BYTES {
                self.append_frame(&raw[start..seam])?;
                start = seam;
            }
        }
        self.append_frame(&raw[start..])?;
        self.pad_to(raw.len().div_ceil(MAX_RATIO));
        if self.stored.len() < raw.len() {
            Ok((ZSTD, &self.stored))
        } else {
            Ok((PLAIN, raw))
        }
    }

    fn append_frame(&mut self, piece: &[u8]) -> io::Result<()> {
        let start = self.stored.len();
        let room = zstd::zstd_safe::compress_bound(piece.len());
        self.stored.resize(start + room, 0);
        let written = self
            .zstd
            .compress_to_buffer(piece, &mut self.stored[start..])?;
        self.stored.truncate(start + written);
        Ok(())
    }

    fn pad_to(&mut self, length: usize) {
        if self.stored.len() < length {
            let padding = length - self.stored.len();
            self.stored.extend(SKIPPABLE_FRAME);
            self.stored.extend((padding as u32).to_le_bytes());
            self.stored.resize(self.stored.len() + padding, 0);
        }
    }
}

#[derive(Default)]
pub(crate) struct Expander {
    zstd: Decompressor<'static>,
    raw: Vec<u8>,
}

impl Expander {
    pub fn expand<'a>(
        &'a mut self,
        codec: u8,
        stored: &'a [u8],
        raw_bytes: usize,
    ) -> Result<&'a [u8], Fault> {
        let limit = stored.len().saturating_mul(MAX_RATIO).min(MAX_RAW_BYTES);
        ensure(raw_bytes <= limit, "it states an impossible size")?;
        let raw = if codec == PLAIN {
            stored
        } else {
            self.raw.clear();
            self.raw.try_reserve(raw_bytes).map_err(io::Error::from)?;
            self.zstd
                .decompress_to_buffer(stored, &mut self.raw)
                .map_err(|_| Fault::Invalid("it does not decompress"))?;
            &self.raw
        };
        ensure(raw.len() == raw_bytes, "it is not of the size it states")?;
        Ok(raw)
    }
}
