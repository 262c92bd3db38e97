//! Reading chosen parts of an ELF file that may be damaged or changing.

mod attributes;
mod compression;
mod contents;

use std::ffi::CStr;
use std::io::{Cursor, Read, Seek};
use std::rc::Rc;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, NoteIterator};
use object::{LittleEndian as Le, ReadCache};

pub(crate) use attributes::Attributes;
pub(crate) use contents::Contents;

use crate::Unavailable;

pub(crate) type Section = SectionHeader64<Le>;
pub(crate) type Segment = ProgramHeader64<Le>;

const MAX_SECTION_BYTES: u64 = 8 << 30;

/// The headers of an ELF file, and access to the rest.
pub(crate) struct Elf<'a> {
    contents: &'a Contents,
    /// The file's attributes before anything was read.
    pub stamp: Attributes,
    pub header: FileHeader64<Le>,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
    section_names: Rc<[u8]>,
}

impl<'a> Elf<'a> {
    pub fn parse(contents: &'a Contents) -> Result<Self, Unavailable> {
        let stamp = contents.stamp()?;
        match contents {
            Contents::File(file) => Self::parse_from(file, contents, stamp),
            Contents::Copy { bytes, .. } => Self::parse_from(Cursor::new(bytes), contents, stamp),
        }
        .ok_or(Unavailable::NotElf)
    }

    fn parse_from(
        reader: impl Read + Seek,
        contents: &'a Contents,
        stamp: Attributes,
    ) -> Option<Self> {
        let data = &ReadCache::new(reader);
        let header = FileHeader64::<Le>::parse(data).ok()?;
        header.endian().ok()?;
        // A program runs without section headers, and a split debug file has no segments.
        let mut elf = Self {
            contents,
            stamp,
            header: *header,
            segments: header.program_headers(Le, data).unwrap_or(&[]).to_vec(),
            sections: header.section_headers(Le, data).unwrap_or(&[]).to_vec(),
            section_names: Rc::default(),
        };
        let names = header.shstrndx(Le, data).ok();
        elf.section_names = names
            .and_then(|index| elf.section_data(elf.sections.get(index as usize)?))
            .unwrap_or_default();
        Some(elf)
    }

    /// Whether the file has gone unwritten since its headers were read.
    pub fn is_unchanged(&self) -> bool {
        self.contents
            .stamp()
            .is_ok_and(|now| now.continues(&self.stamp))
    }

    /// `size` bytes at `offset`, if the file has them.
    pub fn read(&self, offset: u64, size: u64) -> Option<Rc<[u8]>> {
        if size > MAX_SECTION_BYTES || offset.checked_add(size)? > self.stamp.size {
            return None;
        }
        let mut bytes: Rc<[u8]> = std::iter::repeat_n(0, size as usize).collect();
        let buffer = Rc::get_mut(&mut bytes)?;
        self.contents.read_exact_at(buffer, offset).ok()?;
        Some(bytes)
    }

    pub fn segment(&self, kind: elf::ProgramType) -> Option<&Segment> {
        self.segments.iter().find(|s| s.p_type.get(Le) == kind)
    }

    pub fn segment_data(&self, segment: &Segment) -> Option<Rc<[u8]>> {
        self.read(segment.p_offset.get(Le), segment.p_filesz.get(Le))
    }

    /// Where in the file an address is, and how many bytes of its segment are from there on.
    pub fn place_of(&self, address: u64) -> Option<(u64, u64)> {
        let mut loads = (self.segments.iter()).filter(|it| it.p_type.get(Le) == elf::PT_LOAD);
        loads.find_map(|segment| {
            let inside = address.checked_sub(segment.p_vaddr.get(Le))?;
            let rest = segment
                .p_filesz
                .get(Le)
                .checked_sub(inside)
                .filter(|rest| *rest > 0)?;
            Some((segment.p_offset.get(Le).checked_add(inside)?, rest))
        })
    }

    /// Up to `most` bytes from an address on.
    pub fn bytes_at(&self, address: u64, most: u64) -> Option<Rc<[u8]>> {
        let (offset, rest) = self.place_of(address)?;
        self.read(offset, rest.min(most))
    }

    pub fn is_go(&self) -> bool {
        self.section(".go.buildinfo").is_some()
            || self.note(elf::ELF_NOTE_GO, elf::NT_GO_BUILD_ID).is_some()
    }

    /// The section of that name, if its bytes are in this file.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| {
            section.sh_type.get(Le) != elf::SHT_NOBITS
                && string_at(&self.section_names, section.sh_name.get(Le)) == Some(name.as_bytes())
        })
    }

    /// A section's bytes, inflated if need be.
    pub fn section_data(&self, section: &Section) -> Option<Rc<[u8]>> {
        let bytes = self.read(section.sh_offset.get(Le), section.sh_size.get(Le))?;
        if section.sh_flags.get(Le).contains(elf::SHF_COMPRESSED) {
            return compression::inflate(&bytes).map(Rc::from);
        }
        Some(bytes)
    }

    /// The bytes of a `.debug_` section, which older tools rename when they compress it: empty if
    /// there is none, and `None` if it is damaged.
    pub fn debug_section(&self, name: &str) -> Option<Rc<[u8]>> {
        if let Some(section) = self.section(name) {
            return self.section_data(section);
        }
        match self.section(&name.replacen(".debug_", ".zdebug_", 1)) {
            Some(section) => compression::inflate_gnu(&self.section_data(section)?).map(Rc::from),
            None => Some(Rc::default()),
        }
    }

    pub fn has_dwarf(&self) -> bool {
        self.section(".debug_info").is_some() || self.section(".zdebug_info").is_some()
    }

    /// The GNU build id, read afresh from the file.
    pub fn build_id(&self) -> Option<Vec<u8>> {
        self.note(elf::ELF_NOTE_GNU, elf::NT_GNU_BUILD_ID)
    }

    /// The payload of a note. Stripping may leave it reachable by segment only or by section only.
    pub fn note(&self, owner: &[u8], kind: elf::NoteType) -> Option<Vec<u8>> {
        let in_sections = (self.sections.iter())
            .filter(|section| section.sh_type.get(Le) == elf::SHT_NOTE)
            .filter_map(|s| Some((self.section_data(s)?, s.sh_addralign.get(Le))));
        let in_segments = (self.segments.iter())
            .filter(|segment| segment.p_type.get(Le) == elf::PT_NOTE)
            .filter_map(|s| Some((self.segment_data(s)?, s.p_align.get(Le))));
        in_sections.chain(in_segments).find_map(|(bytes, align)| {
            let mut notes = NoteIterator::<FileHeader64<Le>>::new(Le, align, &bytes).ok()?;
            std::iter::from_fn(|| notes.next().ok()?)
                .find(|note| note.name() == owner && note.n_type(Le) == kind)
                .map(|note| note.desc().to_vec())
        })
    }

    /// The CRC-32 of the whole file, which is how a debuglink identifies it.
    pub fn crc(&self) -> Option<u32> {
        const CHUNK_BYTES: u64 = 1 << 18;
        let mut hasher = crc32fast::Hasher::new();
        for offset in (0..self.stamp.size).step_by(CHUNK_BYTES as usize) {
            hasher.update(&self.read(offset, CHUNK_BYTES.min(self.stamp.size - offset))?);
        }
        Some(hasher.finalize())
    }
}

/// The NUL-terminated string at `offset` of a string table.
pub(crate) fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let string = CStr::from_bytes_until_nul(table.get(offset as usize..)?).ok()?;
    Some(string.to_bytes())
}
