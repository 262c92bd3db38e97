//! Payloads as stored, and back.

use std::io;

use zstd::bulk;
use zstd::zstd_safe::CParameter;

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

/// The end of a stretch of a payload that compresses better apart from what follows.
pub(crate) struct FrameBreak {
    pub end: usize,
    /// Whether repeats in the stretch are mostly chance, and so not worth looking for.
    pub is_noise: bool,
}

pub(crate) struct Compressor {
    for_patterns: bulk::Compressor<'static>,
    for_noise: bulk::Compressor<'static>,
    stored: Vec<u8>,
}

impl Compressor {
    pub fn new() -> io::Result<Self> {
        // zstd's smallest table and longest minimum match leave little but its entropy coder.
        let mut for_noise = bulk::Compressor::new(1)?;
        for_noise.set_parameter(CParameter::HashLog(6))?;
        for_noise.set_parameter(CParameter::MinMatch(7))?;
        Ok(Self {
            for_patterns: bulk::Compressor::new(1)?,
            for_noise,
            stored: Vec::new(),
        })
    }

    /// Returns the codec and the bytes to store. `breaks` are in ascending order.
    pub fn compress<'a>(
        &'a mut self,
        raw: &'a [u8],
        breaks: &[FrameBreak],
    ) -> io::Result<(u8, &'a [u8])> {
        if raw.len() < MIN_COMPRESSED_BYTES {
            return Ok((PLAIN, raw));
        }
        self.stored.clear();
        let mut start = 0;
        for frame_break in breaks {
            if frame_break.end - start >= MIN_PIECE_BYTES {
                self.append_frame(&raw[start..frame_break.end], frame_break.is_noise)?;
                start = frame_break.end;
            }
        }
        if start < raw.len() {
            self.append_frame(&raw[start..], false)?;
        }
        self.pad_to(raw.len().div_ceil(MAX_RATIO));
        if self.stored.len() < raw.len() {
            Ok((ZSTD, &self.stored))
        } else {
            Ok((PLAIN, raw))
        }
    }

    fn append_frame(&mut self, piece: &[u8], is_noise: bool) -> io::Result<()> {
        let start = self.stored.len();
        let room = zstd::zstd_safe::compress_bound(piece.len());
        self.stored.resize(start + room, 0);
        let zstd = if is_noise {
            &mut self.for_noise
        } else {
            &mut self.for_patterns
        };
        let written = zstd.compress_to_buffer(piece, &mut self.stored[start..])?;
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
pub(crate) struct Decompressor {
    zstd: bulk::Decompressor<'static>,
    raw: Vec<u8>,
}

impl Decompressor {
    pub fn decompress<'a>(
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
