//! Appends sections to an output and keeps their index.

use std::io::{self, Write};

use crate::container::compression::{MAX_RAW_BYTES, Seam, Shrinker};
use crate::container::index::Index;
use crate::container::section::{self, Header, Kind, Label, Section};

pub(super) struct Sink<W> {
    out: W,
    index: Index,
    shrinker: Shrinker,
    buffer: Vec<u8>,
    /// A failed write leaves the position unknown, so that no later index could be right.
    failed: bool,
}

impl<W: Write> Sink<W> {
    /// Continues an output that holds a file header and the sections in `index`.
    pub fn new(out: W, index: Index) -> io::Result<Self> {
        Ok(Self {
            out,
            index,
            shrinker: Shrinker::new()?,
            buffer: Vec::new(),
            failed: false,
        })
    }

    /// Appends one section with one write.
    pub fn append(
        &mut self,
        kind: Kind,
        summary: Vec<u8>,
        payload: &[u8],
        seams: &[Seam],
    ) -> io::Result<()> {
        if self.failed {
            return Err(io::Error::other("an earlier write to the log failed"));
        }
        if payload.len() > MAX_RAW_BYTES {
            let problem = format!("a {kind} section of the log would exceed the limit of 1 GiB");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        let (codec, stored) = self.shrinker.shrink(payload, seams)?;
        let header = Header {
            label: Label {
                kind,
                version: section::VERSION,
                codec,
                part: 0,
                stored_bytes: stored.len() as u32,
                summary: summary.into(),
            },
            raw_bytes: payload.len() as u32,
            payload_checksum: crc32fast::hash(stored),
        };
        self.buffer.clear();
        header.encode(&mut self.buffer);
        self.buffer.extend_from_slice(stored);
        self.out
            .write_all(&self.buffer)
            .inspect_err(|_| self.failed = true)?;
        self.index.push(&Section {
            offset: self.index.end(),
            label: header.label,
        });
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn output(&self) -> &W {
        &self.out
    }

    pub fn bytes_written(&self) -> u64 {
        self.index.end()
    }

    pub fn finish(mut self) -> io::Result<W> {
        let index_offset = self.index.end();
        self.append(Kind::INDEX, Vec::new(), &self.index.payload(), &[])?;
        // Eight bytes are never compressed, so the footer has a fixed size.
        self.append(Kind::FOOTER, Vec::new(), &index_offset.to_le_bytes(), &[])?;
        self.flush()?;
        Ok(self.out)
    }
}
