//! One section: its header, and reading its payload.

use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;

use super::compression::{self, Decompressor};
use crate::error::{Fault, ensure};

const SYNC: [u8; 4] = *b"\xf7WK\xc1";
const FIXED_BYTES: usize = 26;
const CHECKSUM_BYTES: usize = 4;

pub(crate) const MIN_HEADER_BYTES: usize = FIXED_BYTES + CHECKSUM_BYTES;
pub(crate) const MAX_HEADER_BYTES: usize = MIN_HEADER_BYTES + u8::MAX as usize;

/// The version of every kind of section that this release writes and reads.
pub(crate) const VERSION: u16 = 1;

/// What a section holds. A number keeps its meaning for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind(pub u16);

macro_rules! kinds {
    ($($constant:ident = $number:literal $name:literal,)*) => {
        impl Kind {
            $(pub const $constant: Self = Self($number);)*

            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    RUN = 1 "run",
    CALLS = 2 "calls",
    PATHS = 3 "paths",
    MODULES = 4 "modules",
    LOCATIONS = 5 "locations",
    SYMBOLS = 6 "symbols",
    STACKS = 7 "stacks",
    PROCESSES = 8 "processes",
    STATUS = 9 "status",
    EVENTS = 10 "events",
    CHECKPOINT = 11 "checkpoint",
    INDEX = 12 "index",
    FOOTER = 13 "footer",
    LOSS = 14 "loss",
    NAMES = 15 "names",
    SPANS = 16 "spans",
    COUNTERS = 17 "counters",
    TASKS = 18 "tasks",
    TENSORS = 19 "tensors",
    SCOPES = 20 "scopes",
    TENSOR_DATA = 21 "tensor_data",
    RETRACTIONS = 22 "retractions",
    FILES = 23 "files",
    OBJECTS = 24 "objects",
    ARGUMENTS = 25 "arguments",
    STRIPES = 26 "stripes",
    TIME = 32 "time",
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => out.write_str(name),
            None => write!(out, "kind_{}", self.0),
        }
    }
}

/// What both a section's header and the index say of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Label {
    pub kind: Kind,
    pub version: u16,
    pub codec: u8,
    pub part: u32,
    pub stored_bytes: u32,
    /// Facts that are needed without the payload. At most 255 bytes.
    pub summary: Box<[u8]>,
}

impl Label {
    fn header_bytes(&self) -> usize {
        MIN_HEADER_BYTES + self.summary.len()
    }

    pub fn total_bytes(&self) -> u64 {
        self.header_bytes() as u64 + u64::from(self.stored_bytes)
    }

    /// What this release does not understand about the section, if anything.
    pub fn novelty(&self) -> Option<String> {
        let kind = self.kind;
        if kind.name().is_none() {
            Some(format!("kind {}", kind.0))
        } else if self.version != VERSION {
            Some(format!("{kind}, version {}", self.version))
        } else if !compression::is_known(self.codec) {
            Some(format!("{kind}, compression method {}", self.codec))
        } else {
            None
        }
    }

    /// Whether the section is of this kind, in a form that this release understands.
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind && self.novelty().is_none()
    }
}

pub(crate) struct Header {
    pub label: Label,
    pub raw_bytes: u32,
    pub payload_checksum: u32,
}

impl Header {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let (start, label) = (out.len(), &self.label);
        let summary_bytes = u8::try_from(label.summary.len()).expect("summaries are short");
        out.extend(SYNC);
        out.extend(label.kind.0.to_le_bytes());
        out.extend(label.version.to_le_bytes());
        out.extend(label.part.to_le_bytes());
        out.extend(label.stored_bytes.to_le_bytes());
        out.extend(self.raw_bytes.to_le_bytes());
        out.extend(self.payload_checksum.to_le_bytes());
        out.extend([label.codec, summary_bytes]);
        out.extend(&label.summary);
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    }

    /// The header that `bytes` start with, if it is complete and its checksum holds.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let fixed = bytes.first_chunk::<FIXED_BYTES>()?;
        if !fixed.starts_with(&SYNC) {
            return None;
        }
        let (covered, rest) = bytes.split_at_checked(FIXED_BYTES + usize::from(fixed[25]))?;
        if crc32fast::hash(covered) != u32::from_le_bytes(*rest.first_chunk()?) {
            return None;
        }
        let u16_at = |at: usize| u16::from_le_bytes([fixed[at], fixed[at + 1]]);
        let u32_at = |at: usize| u32::from(u16_at(at)) | u32::from(u16_at(at + 2)) << 16;
        Some(Self {
            label: Label {
                kind: Kind(u16_at(4)),
                version: u16_at(6),
                codec: fixed[24],
                part: u32_at(8),
                stored_bytes: u32_at(12),
                summary: covered[FIXED_BYTES..].into(),
            },
            raw_bytes: u32_at(16),
            payload_checksum: u32_at(20),
        })
    }
}

/// A section found in a file. It lies wholly inside the file, which bounds what reading it takes.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub offset: u64,
    pub label: Label,
}

impl Section {
    pub fn end(&self) -> u64 {
        self.offset + self.label.total_bytes()
    }
}

/// Reads sections, keeping its buffers from one to the next.
#[derive(Default)]
pub(crate) struct Fetcher {
    stored: Vec<u8>,
    decompressor: Decompressor,
}

impl Fetcher {
    /// Reads a section and checks both of its checksums.
    pub fn check(&mut self, file: &File, section: &Section) -> Result<Header, Fault> {
        self.stored.resize(section.label.total_bytes() as usize, 0);
        file.read_exact_at(&mut self.stored, section.offset)?;
        let header = Header::decode(&self.stored).ok_or(Fault::Invalid("its header is damaged"))?;
        ensure(header.label == section.label, "the index disagrees with it")?;
        let checksum = crc32fast::hash(&self.stored[header.label.header_bytes()..]);
        ensure(checksum == header.payload_checksum, "its checksum is wrong")?;
        Ok(header)
    }

    /// The payload, as stored, of the section for which [`Self::check`] has just given `header`.
    pub fn stored(&self, header: &Header) -> &[u8] {
        &self.stored[header.label.header_bytes()..]
    }

    /// The section's payload, checked and decompressed.
    pub fn payload(&mut self, file: &File, section: &Section) -> Result<&[u8], Fault> {
        let header = self.check(file, section)?;
        let stored = &self.stored[header.label.header_bytes()..];
        self.decompressor
            .decompress(header.label.codec, stored, header.raw_bytes as usize)
    }
}
