//! Debug sections, as gimli reads them.

use gimli::{LittleEndian, SectionId};

use crate::elf::Elf;

pub(super) type Reader = gimli::EndianRcSlice<LittleEndian>;

/// The sections that describe variables, macros and types are large and say nothing of lines.
pub(super) fn is_needed(id: SectionId) -> bool {
    use SectionId::*;
    !matches!(
        id,
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes
    )
}

/// The section of that name; empty if there is no name or no such section.
pub(super) fn read_section(elf: &Elf, name: Option<&str>) -> gimli::Result<Reader> {
    let bytes = match name {
        Some(name) => elf.debug_section(name).ok_or(gimli::Error::Io)?,
        None => Default::default(),
    };
    Ok(Reader::new(bytes, LittleEndian))
}
