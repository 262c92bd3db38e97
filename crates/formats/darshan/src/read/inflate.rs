//! Decompressing a region, which is any number of streams back to back.

use super::header::{Compression, Extent};
use super::storage::Storage;
use crate::{Fault, limits};

const INPUT_BYTES: u64 = 64 << 10;
const UNDECODABLE: Fault = Fault::Corrupt("its compressed data does not check out");

enum Codec {
    Zlib(flate2::Decompress),
    Bzip2(bzip2::Decompress),
    Copy,
}

/// The bytes taken, the bytes given, and whether all given so far have passed a checksum.
type Step = (usize, usize, bool);

impl Codec {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Option<Step> {
        let before = self.totals();
        let has_ended = match self {
            Self::Zlib(codec) => {
                let status = codec.decompress(input, output, flate2::FlushDecompress::None);
                status.ok()? == flate2::Status::StreamEnd
            }
            Self::Bzip2(codec) => codec.decompress(input, output).ok()? == bzip2::Status::StreamEnd,
            Self::Copy => {
                let count = input.len().min(output.len());
                output[..count].copy_from_slice(&input[..count]);
                return Some((count, count, true));
            }
        };
        let after = self.totals();
        match self {
            Self::Zlib(codec) if has_ended => codec.reset(true),
            Self::Bzip2(codec) if has_ended => *codec = bzip2::Decompress::new(false),
            _ => {}
        }
        let (taken, given) = (after.0 - before.0, after.1 - before.1);
        Some((taken as usize, given as usize, has_ended))
    }

    fn totals(&self) -> (u64, u64) {
        match self {
            Self::Zlib(codec) => (codec.total_in(), codec.total_out()),
            Self::Bzip2(codec) => (codec.total_in(), codec.total_out()),
            Self::Copy => (0, 0),
        }
    }
}

pub(super) struct Inflater<'a> {
    storage: &'a Storage,
    extent: Extent,
    codec: Codec,
    input: Vec<u8>,
    input_used: usize,
    /// Stored bytes that the codec has taken.
    taken: u64,
    between_streams: bool,
    pub given: u64,
    /// The bytes given by streams that have passed their checksum.
    pub checked: u64,
}

impl<'a> Inflater<'a> {
    pub fn new(storage: &'a Storage, extent: Extent, compression: Compression) -> Self {
        Self {
            storage,
            extent,
            codec: match compression {
                // Most modules are absent, and a decoder takes long to set up.
                _ if extent.length == 0 => Codec::Copy,
                Compression::Zlib => Codec::Zlib(flate2::Decompress::new(true)),
                Compression::Bzip2 => Codec::Bzip2(bzip2::Decompress::new(false)),
                Compression::None => Codec::Copy,
            },
            input: Vec::new(),
            input_used: 0,
            taken: 0,
            between_streams: true,
            given: 0,
            checked: 0,
        }
    }

    /// Puts some bytes in `output`, which is not empty. 0 is the end of the region.
    pub fn read(&mut self, output: &mut [u8]) -> Result<usize, Fault> {
        loop {
            if self.between_streams && self.taken == self.extent.length {
                return Ok(0);
            }
            if self.given > limits::RATIO_FREE_BYTES && self.given / limits::RATIO > self.taken {
                return Err(Fault::Ratio);
            }
            if self.input_used == self.input.len() {
                self.refill()?;
            }
            let step = self.codec.step(&self.input[self.input_used..], output);
            let (taken, given, is_checked) = step.ok_or(UNDECODABLE)?;
            if taken == 0 && given == 0 {
                let is_cut = self.input.is_empty() && self.extent.end() > self.storage.size();
                return Err(if is_cut { Fault::Cut } else { UNDECODABLE });
            }
            self.input_used += taken;
            self.taken += taken as u64;
            self.given += given as u64;
            self.between_streams = is_checked;
            if is_checked {
                self.checked = self.given;
            }
            if given > 0 {
                return Ok(given);
            }
        }
    }

    /// Leaves the input empty at the end of the region or of the file.
    fn refill(&mut self) -> Result<(), Fault> {
        let next = self.extent.offset.saturating_add(self.taken);
        let left = self
            .extent
            .end()
            .min(self.storage.size())
            .saturating_sub(next);
        self.input.resize(left.min(INPUT_BYTES) as usize, 0);
        self.input_used = 0;
        let read = self.storage.read_at(next, &mut self.input);
        read.map_err(|error| Fault::Io(error.kind()))
    }
}
