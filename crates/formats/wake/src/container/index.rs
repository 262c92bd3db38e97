//! The index, which lists the sections before it, and the footer, which points at the index.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::file_header;
use super::section::{self, Fetcher, Header, Kind, Label, Section};
use crate::error::{Fault, ensure};
use crate::wire::{Cursor, Put};

const FOOTER_BYTES: u64 = section::MIN_HEADER_BYTES as u64 + 8;

/// The index of a log that is being written.
pub(crate) struct Index {
    count: usize,
    entries: Vec<u8>,
    end: u64,
}

impl Index {
    pub fn new() -> Self {
        Self {
            count: 0,
            entries: Vec::new(),
            end: file_header::LENGTH as u64,
        }
    }

    /// Where the last section ends.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Lists a section that starts at or after [`Self::end`].
    pub fn push(&mut self, section: &Section) {
        let (out, label) = (&mut self.entries, &section.label);
        out.number(section.offset - self.end);
        out.number(label.kind.0);
        out.number(label.version);
        out.number(label.codec);
        out.number(label.part);
        out.number(label.stored_bytes);
        out.bytes(&label.summary);
        self.count += 1;
        self.end = section.end();
    }

    pub fn payload(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.count(self.count);
        out.extend(&self.entries);
        out
    }
}

/// Every section of a sealed log, the index and the footer included.
pub(crate) fn read(file: &File, file_bytes: u64) -> Result<Vec<Section>, Fault> {
    let mut fetcher = Fetcher::default();
    let footer_offset = file_bytes.saturating_sub(FOOTER_BYTES);
    let footer = section_filling(file, footer_offset, file_bytes, Kind::FOOTER)?;
    let pointer = fetcher.payload(file, &footer)?.try_into();
    let pointer = pointer.map_err(|_| Fault::Invalid("the footer has the wrong size"))?;
    let index_offset = u64::from_le_bytes(pointer);
    let index = section_filling(file, index_offset, footer_offset, Kind::INDEX)?;

    let mut end = file_header::LENGTH as u64;
    let mut sections = Cursor::new(fetcher.payload(file, &index)?).list(|entry| {
        let offset = end.saturating_add(entry.number()?);
        let label = decode_label(entry)?;
        end = offset.saturating_add(label.total_bytes());
        ensure(end <= index_offset, "the index lists more than there is")?;
        Ok(Section { offset, label })
    })?;
    ensure(end == index_offset, "the index lists less than there is")?;
    sections.extend([index, footer]);
    Ok(sections)
}

fn decode_label(entry: &mut Cursor<'_>) -> Result<Label, Fault> {
    Ok(Label {
        kind: Kind(entry.number()?),
        version: entry.number()?,
        codec: entry.number()?,
        part: entry.number()?,
        stored_bytes: entry.number()?,
        summary: entry.bytes()?.into(),
    })
}

/// The section of this kind that starts at `offset` and ends exactly at `end`.
fn section_filling(file: &File, offset: u64, end: u64, kind: Kind) -> Result<Section, Fault> {
    let room = end.saturating_sub(offset);
    let mut bytes = vec![0; room.min(section::MAX_HEADER_BYTES as u64) as usize];
    file.read_exact_at(&mut bytes, offset)?;
    Header::decode(&bytes)
        .map(|header| header.label)
        .filter(|label| label.is(kind) && label.total_bytes() == room)
        .map(|label| Section { offset, label })
        .ok_or(Fault::Invalid("the footer or the index is missing"))
}
