//! The header: the log's version and where its regions are.

use super::fields::{ByteOrder, Fields, before_nul};
use super::recognise::{PREFIX_BYTES, byte_order, is_log, old_version};
use super::storage::Storage;
use crate::{Damage, Error, Fault, Module, Region};

/// A version of the log format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Version {
    /// Releases 3.0.x.
    V3_00 = 300,
    /// Releases 3.1.x.
    V3_10 = 310,
    /// Release 3.2.0, which could corrupt the top-four counters and the fields before them.
    V3_20 = 320,
    /// Releases 3.2.1 to 3.4.0.
    V3_21 = 321,
    /// Releases from 3.4.1.
    V3_41 = 341,
}

impl Version {
    const ALL: [Self; 5] = [
        Self::V3_00,
        Self::V3_10,
        Self::V3_20,
        Self::V3_21,
        Self::V3_41,
    ];

    /// The version without its point: 341 for 3.41.
    pub fn number(self) -> u32 {
        self as u32
    }

    /// What the user of such a log should know, as a sentence.
    pub fn warning(self) -> Option<&'static str> {
        (self == Self::V3_20).then_some(
            "Darshan 3.2.0 wrote this log, and that release can corrupt the counters of the \
             commonest sizes and strides, and those before them. Trust a log from a later release.",
        )
    }

    /// The modules in order of slot, from slot 1. Later versions put new ones in the middle.
    fn modules(self) -> impl Iterator<Item = Module> {
        use Module::{Apmpi, Apxc, Daos, Dfs, H5d, Heatmap, PnetcdfVar};
        let absent: &[Module] = match self {
            Self::V3_00 | Self::V3_10 => &[H5d, PnetcdfVar, Apxc, Apmpi, Heatmap, Dfs, Daos],
            Self::V3_20 | Self::V3_21 => &[PnetcdfVar, Dfs, Daos],
            Self::V3_41 => &[],
        };
        (Module::ALL.iter().copied()).filter(|module| !absent.contains(module))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "3.{:02}", self.number() % 100)
    }
}

/// How the regions are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// zlib streams.
    Zlib,
    /// bzip2 streams.
    Bzip2,
    /// As they were in memory: the scratch log that a killed process leaves.
    None,
}

/// Where a region is in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// Its first byte.
    pub offset: u64,
    /// Its size as stored.
    pub length: u64,
}

impl Extent {
    /// One past its last byte.
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.length)
    }
}

/// A module that has records, or lost them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Its position in this log's header.
    pub number: usize,
    /// `None` if this crate does not know it.
    pub module: Option<Module>,
    /// The version of its records.
    pub version: u32,
    /// Whether it ran out of memory and dropped records.
    pub partial: bool,
    /// Its region, which may be empty.
    pub extent: Extent,
}

/// A log's header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The format's version.
    pub version: Version,
    /// The order of every number in the log.
    pub byte_order: ByteOrder,
    /// How the regions are stored.
    pub compression: Compression,
    /// The job region. Its offset is the size of the header.
    pub job: Extent,
    /// The name region.
    pub names: Extent,
    /// The slots in use, in order.
    pub slots: Vec<Slot>,
    /// Where the stack-trace patch keeps its source lines; `None` if Darshan was not so patched.
    pub line_maps: Option<Extent>,
}

const SMALL_BYTES: usize = 360;
const LARGE_BYTES: usize = 1328;
/// The stack-trace patch's two fields, for POSIX and for MPI-IO.
const LINE_MAPS: Extent = Extent {
    offset: LARGE_BYTES as u64,
    length: 2 * 4096,
};

impl Header {
    /// The slot of `module`, if it is in use.
    pub fn slot(&self, module: Module) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.module == Some(module))
    }

    pub(super) fn read(storage: &Storage) -> Result<Self, Error> {
        let damaged = |fault| {
            let region = Region::Header;
            Error::Damaged(Damage { region, fault })
        };
        let mut bytes = vec![0; storage.size().min(LARGE_BYTES as u64) as usize];
        storage.read_at(0, &mut bytes)?;
        if !is_log(&bytes) {
            return Err(what_else(storage));
        }
        let byte_order = byte_order(&bytes).ok_or(damaged(Fault::Cut))?;
        let version = version(&bytes)?;
        let is_large = version >= Version::V3_41;
        let (size, slot_count) = if is_large {
            (LARGE_BYTES, 64)
        } else {
            (SMALL_BYTES, 16)
        };
        let rest = bytes.get(PREFIX_BYTES..size).ok_or(damaged(Fault::Cut))?;

        let mut fields = Fields::new(rest, byte_order);
        let compression = match fields.array::<4>()[0] {
            0 => Compression::Zlib,
            1 => Compression::Bzip2,
            2 => Compression::None,
            _ => return Err(damaged(Fault::Corrupt("it names an unknown compression"))),
        };
        // The large header pads its wider flags to a multiple of 8.
        let narrow_flags = fields.u32().into();
        let partial = if is_large { fields.u64() } else { narrow_flags };
        let extent = |fields: &mut Fields<'_>| Extent {
            offset: fields.u64(),
            length: fields.u64(),
        };
        let names = extent(&mut fields);
        let extents = fields.list(slot_count, extent);
        let versions = fields.list(slot_count, Fields::u32);

        let mut offsets = [names]
            .into_iter()
            .chain(extents.clone())
            .map(|it| it.offset);
        let job_end = offsets.find(|&at| at != 0).unwrap_or(storage.size());
        let line_maps = (is_large && has_line_maps(storage, job_end)).then_some(LINE_MAPS);
        let job_start = line_maps.map_or(size as u64, Extent::end);
        let job = Extent {
            offset: job_start,
            length: job_end.saturating_sub(job_start),
        };
        let slots = (0..slot_count).map(|number| Slot {
            number,
            module: number
                .checked_sub(1)
                .and_then(|nth| version.modules().nth(nth)),
            version: versions[number],
            partial: partial >> number & 1 == 1,
            extent: extents[number],
        });
        let slots = slots
            .filter(|it| it.partial || it.extent.length > 0)
            .collect();
        Ok(Self {
            version,
            byte_order,
            compression,
            job,
            names,
            slots,
            line_maps,
        })
    }
}

/// The patch leaves the version as it is. But no job region is as long as its maps, each of which
/// is empty or starts with an address.
fn has_line_maps(storage: &Storage, job_end: u64) -> bool {
    let mut start = [0; 2];
    job_end > LINE_MAPS.end()
        && storage.read_at(LINE_MAPS.offset, &mut start).is_ok()
        && matches!(&start, b"0x" | [0, _])
}

fn version(header: &[u8]) -> Result<Version, Error> {
    let text = String::from_utf8_lossy(before_nul(&header[..8]));
    let known = Version::ALL.into_iter().find(|it| it.to_string() == text);
    known.ok_or_else(|| match old_version(header) {
        Some(version) => Error::Old(version),
        None => Error::Version(text.into_owned()),
    })
}

fn what_else(storage: &Storage) -> Error {
    let mut start = vec![0; storage.size().min(1 << 20) as usize];
    match storage.read_at(0, &mut start) {
        Err(error) => error.into(),
        Ok(()) if start.is_empty() => Error::Empty,
        Ok(()) => old_version(&start[..]).map_or(Error::NotALog, Error::Old),
    }
}
