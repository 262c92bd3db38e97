//! The container, written again from the specification and sharing no code with the crate, so
//! that tests can put any content behind valid checksums.

use std::ops::Range;

pub const RUN: u16 = 1;
pub const CALLS: u16 = 2;
pub const PATHS: u16 = 3;
pub const MODULES: u16 = 4;
pub const LOCATIONS: u16 = 5;
pub const SYMBOLS: u16 = 6;
pub const STACKS: u16 = 7;
pub const PROCESSES: u16 = 8;
pub const STATUS: u16 = 9;
pub const EVENTS: u16 = 10;
pub const CHECKPOINT: u16 = 11;
pub const INDEX: u16 = 12;
pub const FOOTER: u16 = 13;

#[derive(Clone, Debug, Default)]
pub struct Section {
    pub kind: u16,
    pub version: u16,
    pub part: u32,
    pub codec: u8,
    pub raw_bytes: u32,
    pub summary: Vec<u8>,
    pub stored: Vec<u8>,
    /// Where it was found.
    pub place: Range<usize>,
}

impl Section {
    pub fn new(kind: u16, summary: &[u64], payload: Vec<u8>) -> Self {
        Self {
            kind,
            version: 1,
            raw_bytes: payload.len() as u32,
            summary: numbers(summary),
            stored: payload,
            ..Self::default()
        }
    }

    /// Replaces the payload with an edited, uncompressed one.
    pub fn edit(&mut self, change: impl FnOnce(&mut Vec<u8>)) {
        if self.codec == 1 {
            self.stored = zstd::decode_all(&self.stored[..]).unwrap();
        }
        change(&mut self.stored);
        (self.codec, self.raw_bytes) = (0, self.stored.len() as u32);
    }

    pub fn bytes(&self) -> Vec<u8> {
        let header = [
            &b"\xf7WK\xc1"[..],
            &self.kind.to_le_bytes(),
            &self.version.to_le_bytes(),
            &self.part.to_le_bytes(),
            &(self.stored.len() as u32).to_le_bytes(),
            &self.raw_bytes.to_le_bytes(),
            &crc32fast::hash(&self.stored).to_le_bytes(),
            &[self.codec, self.summary.len() as u8],
            &self.summary,
        ];
        [checksummed(header.concat()), self.stored.clone()].concat()
    }
}

fn checksummed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn numbers(values: &[u64]) -> Vec<u8> {
    let mut out = Vec::new();
    for &value in values {
        let groups = (0..10).take_while(|group| *group == 0 || value >> (7 * group) != 0);
        out.extend(groups.map(|group| (value >> (7 * group)) as u8 | 0x80));
        *out.last_mut().unwrap() &= 0x7f;
    }
    out
}

pub fn file_header(format: u32) -> Vec<u8> {
    checksummed([&b"\x89WAKE\r\n\x1a"[..], &format.to_le_bytes()].concat())
}

/// The sections of an intact log.
pub fn split(log: &[u8]) -> Vec<Section> {
    let (mut sections, mut start) = (Vec::new(), 16);
    while start < log.len() {
        let bytes = &log[start..];
        let u32_at = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        let payload_at = 30 + usize::from(bytes[25]);
        let length = payload_at + u32_at(12) as usize;
        sections.push(Section {
            kind: u32_at(4) as u16,
            version: u32_at(6) as u16,
            part: u32_at(8),
            codec: bytes[24],
            raw_bytes: u32_at(16),
            summary: bytes[26..payload_at - 4].to_vec(),
            stored: bytes[payload_at..length].to_vec(),
            place: start..start + length,
        });
        start += length;
    }
    sections
}

/// The sections of an intact, sealed log, without its index and footer.
pub fn body(log: &[u8]) -> Vec<Section> {
    let mut sections = split(log);
    sections.truncate(sections.len() - 2);
    sections
}

pub fn join(sections: &[Section]) -> Vec<u8> {
    [
        file_header(1),
        sections.iter().flat_map(Section::bytes).collect(),
    ]
    .concat()
}

/// Joins sections and adds their index and footer.
pub fn seal(sections: &[Section]) -> Vec<u8> {
    let mut index = numbers(&[sections.len() as u64]);
    for it in sections {
        index.extend(numbers(&[
            0,
            it.kind.into(),
            it.version.into(),
            it.codec.into(),
        ]));
        index.extend(numbers(&[
            it.part.into(),
            it.stored.len() as u64,
            it.summary.len() as u64,
        ]));
        index.extend(&it.summary);
    }
    let log = join(sections);
    let footer = Section::new(FOOTER, &[], (log.len() as u64).to_le_bytes().to_vec());
    [log, Section::new(INDEX, &[], index).bytes(), footer.bytes()].concat()
}
