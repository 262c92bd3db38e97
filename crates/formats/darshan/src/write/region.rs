//! Compressing one region after another.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;

use crate::Extent;

/// Most of a trace's bytes are the noise in its times, on which higher levels gain little.
const LEVEL: u32 = 2;
const CHUNK_BYTES: usize = 256 << 10;

/// Appends regions, each as one zlib stream.
pub(super) struct Regions<W> {
    pub out: W,
    /// What is yet to be compressed. Records are appended here.
    pub raw: Vec<u8>,
    encoder: ZlibEncoder<Vec<u8>>,
    current: Extent,
}

impl<W: Write> Regions<W> {
    pub fn new(out: W, offset: u64) -> Self {
        Self {
            out,
            raw: Vec::new(),
            encoder: ZlibEncoder::new(Vec::new(), Compression::new(LEVEL)),
            current: Extent { offset, length: 0 },
        }
    }

    /// To be called after each record, to keep memory small.
    #[inline]
    pub fn make_room(&mut self) -> io::Result<()> {
        match self.raw.len() {
            ..CHUNK_BYTES => Ok(()),
            _ => self.compress(),
        }
    }

    fn compress(&mut self) -> io::Result<()> {
        self.encoder.write_all(&self.raw)?;
        self.raw.clear();
        let stored = std::mem::take(self.encoder.get_mut());
        self.store(&stored)
    }

    fn store(&mut self, stored: &[u8]) -> io::Result<()> {
        self.current.length += stored.len() as u64;
        self.out.write_all(stored)
    }

    /// Ends the current region, and begins the next.
    pub fn end(&mut self) -> io::Result<Extent> {
        self.compress()?;
        let stored = self.encoder.reset(Vec::new())?;
        self.store(&stored)?;
        let next = Extent {
            offset: self.current.end(),
            length: 0,
        };
        Ok(std::mem::replace(&mut self.current, next))
    }

    /// Where the current region begins.
    pub fn offset(&self) -> u64 {
        self.current.offset
    }
}
