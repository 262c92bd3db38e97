//! From addresses in a trace to functions and source lines.
//!
//! A trace names its binaries by path alone. A file is believed only if it holds the very
//! instructions that the trace showed at its addresses, so another build never lends its lines.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment, ReadCache};
use wakeline_model::{Frame, Module, Stamp};
use wakeline_sim_trace::Mapping;
use wakeline_symbols::{Binary, Symbols};

use crate::journal::Journal;

/// Where an instruction is.
#[derive(Clone, Debug)]
pub struct Location {
    /// The executable or library.
    pub module: PathBuf,
    /// The address as the module's own headers number it, or the offset in a file that is not at hand.
    pub address: u64,
    /// The functions there, innermost inlined call first; never empty.
    pub frames: Vec<Frame>,
}

/// The result of [`locate`].
#[derive(Debug, Default)]
pub struct Located {
    /// By address. One that lies in no file is absent.
    pub locations: BTreeMap<u64, Location>,
    /// The files that are missing, or are not the ones that ran.
    pub unavailable: BTreeSet<PathBuf>,
}

/// Locates instructions of a trace that ran in these address spaces, after the run that filled `journal`.
pub fn locate(
    mappings: &[Mapping],
    journal: &Journal,
    address_spaces: &BTreeSet<u64>,
    pcs: &BTreeSet<u64>,
) -> Located {
    let mut located = Located::default();
    let is_file = |mapping: &&Mapping| mapping.path.is_absolute() && !mapping.addresses.is_empty();
    for mapping in mappings.iter().filter(is_file) {
        let mut inside = pcs.range(mapping.addresses.clone()).peekable();
        if inside.peek().is_none() {
            continue;
        }
        let image = Image::open(mapping, journal, address_spaces);
        if image.is_none() {
            located.unavailable.insert(mapping.path.clone());
        }
        for &pc in inside {
            let offset = file_offset(mapping, pc);
            let resolved = image.as_ref().and_then(|image| image.resolve(offset));
            // Libraries may take turns at an address, and then the one that ran is preferred.
            if resolved.is_some() || !located.locations.contains_key(&pc) {
                let (address, frames) = resolved.unwrap_or((offset, vec![Frame::default()]));
                let module = mapping.path.clone();
                located.locations.insert(
                    pc,
                    Location {
                        module,
                        address,
                        frames,
                    },
                );
            }
        }
    }
    located
}

fn file_offset(mapping: &Mapping, pc: u64) -> u64 {
    (pc - mapping.addresses.start).wrapping_add(mapping.offset)
}

struct Image {
    /// Each segment's offset in the file, its size there, and its address.
    segments: Vec<(u64, u64, u64)>,
    symbols: Symbols,
}

impl Image {
    fn open(mapping: &Mapping, journal: &Journal, address_spaces: &BTreeSet<u64>) -> Option<Self> {
        // The name comes from a trace, and opening a device or a pipe can have effects.
        let metadata = mapping.path.metadata().ok().filter(|it| it.is_file())?;
        let file = File::open(&mapping.path).ok()?;
        let (seen, alike) = journal.agreement(address_spaces, &mapping.addresses, |pc, traced| {
            let mut stored = vec![0; traced.len()];
            file.read_exact_at(&mut stored, file_offset(mapping, pc))
                .is_ok()
                && stored == traced
        });
        if seen == 0 || alike < seen {
            return None;
        }
        let cache = ReadCache::new(file);
        let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
        let changed_ns = metadata.ctime().checked_mul(1_000_000_000)? + metadata.ctime_nsec();
        let module = Module {
            path: mapping.path.as_os_str().as_bytes().to_vec(),
            build_id: elf.build_id().ok().flatten().unwrap_or_default().to_vec(),
            stamp: Some(Stamp {
                inode: metadata.ino(),
                size: metadata.size(),
                changed_ns: changed_ns.try_into().ok()?,
            }),
        };
        let segments = elf
            .segments()
            .map(|it| (it.file_range().0, it.file_range().1, it.address()));
        Some(Self {
            segments: segments.collect(),
            symbols: Symbols::load(Binary::open(&module, &[]).ok()?).ok()?,
        })
    }

    fn resolve(&self, offset: u64) -> Option<(u64, Vec<Frame>)> {
        let address = self.segments.iter().find_map(|&(start, size, address)| {
            address.checked_add(offset.checked_sub(start).filter(|&within| within < size)?)
        })?;
        Some((address, self.symbols.resolve(address)))
    }
}
