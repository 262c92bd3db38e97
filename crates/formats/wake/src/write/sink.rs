//! Appends sections to an output and keeps their index.

use std::io::{self, Write};

use crate::container::compression::{Compressor, FrameBreak, MAX_RAW_BYTES, PLAIN};
use crate::container::index::Index;
use crate::container::section::{self, Header, Kind, Label, Section};

pub(super) struct Sink<W> {
    tail: Tail<W>,
    compressor: Compressor,
    /// The part that [`Self::append`] adds to.
    pub part: u32,
}

/// The end of the output.
struct Tail<W> {
    out: W,
    index: Index,
    buffer: Vec<u8>,
    /// A failed write leaves the position unknown, so that no later index could be right.
    failed: bool,
}

impl<W: Write> Tail<W> {
    /// Appends one section with one write.
    fn write(&mut self, header: Header, stored: &[u8]) -> io::Result<()> {
        if self.failed {
            return Err(io::Error::other("an earlier write to the log failed"));
        }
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
}

/// The header of a section of part 0.
pub(super) fn header(
    kind: Kind,
    summary: Vec<u8>,
    codec: u8,
    stored: &[u8],
    raw_bytes: usize,
) -> io::Result<Header> {
    if raw_bytes > MAX_RAW_BYTES {
        let problem = format!("a {kind} section of the log would exceed the limit of 1 GiB");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    Ok(Header {
        label: Label {
            kind,
            version: section::VERSION,
            codec,
            part: 0,
            stored_bytes: stored.len() as u32,
            summary: summary.into(),
        },
        raw_bytes: raw_bytes as u32,
        payload_checksum: crc32fast::hash(stored),
    })
}

impl<W: Write> Sink<W> {
    /// Continues an output that holds a file header and the sections in `index`.
    pub fn new(out: W, index: Index) -> io::Result<Self> {
        Ok(Self {
            tail: Tail {
                out,
                index,
                buffer: Vec::new(),
                failed: false,
            },
            compressor: Compressor::new()?,
            part: 0,
        })
    }

    /// Compresses and appends one section.
    pub fn append(
        &mut self,
        kind: Kind,
        summary: Vec<u8>,
        payload: &[u8],
        breaks: &[FrameBreak],
    ) -> io::Result<()> {
        let (codec, stored) = self.compressor.compress(payload, breaks)?;
        let mut header = header(kind, summary, codec, stored, payload.len())?;
        header.label.part = self.part;
        self.tail.write(header, stored)
    }

    /// Appends a small section with no summary and no compression.
    pub fn append_plain(&mut self, kind: Kind, part: u32, payload: &[u8]) -> io::Result<()> {
        let mut header = header(kind, Vec::new(), PLAIN, payload, payload.len())?;
        header.label.part = part;
        self.tail.write(header, payload)
    }

    /// Appends a section whose payload is compressed already.
    pub fn copy(&mut self, header: Header, stored: &[u8]) -> io::Result<()> {
        self.tail.write(header, stored)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.tail.out.flush()
    }

    pub fn output(&mut self) -> &mut W {
        &mut self.tail.out
    }

    pub fn bytes_written(&self) -> u64 {
        self.tail.index.end()
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.part = 0;
        let index_offset = self.tail.index.end();
        self.append(Kind::INDEX, Vec::new(), &self.tail.index.payload(), &[])?;
        self.append_plain(Kind::FOOTER, 0, &index_offset.to_le_bytes())?;
        self.flush()?;
        Ok(self.tail.out)
    }
}
