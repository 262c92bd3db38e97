//! Functions, lines and inlined calls from Go's own table.

use std::rc::Rc;

use object::LittleEndian as Le;
use object::elf::{self, Rela64};
use wakeline_pclntab::{Layout, Table};

use super::dwarf::SourceFrame;
use crate::elf::{Elf, Segment};

pub(super) struct GoTable {
    layout: Layout,
    table: Rc<[u8]>,
    function_data: Rc<[u8]>,
}

impl GoTable {
    /// `None` unless the program is from Go 1.18 or later.
    pub fn read(elf: &Elf) -> Option<Self> {
        elf.is_go().then_some(())?;
        let magic_at = |address| {
            Some(u32::from_le_bytes(
                *elf.bytes_at(address, 4)?.first_chunk()?,
            ))
        };
        let is_data = |it: &&Segment| {
            it.p_type.get(Le) == elf::PT_LOAD && it.p_flags.get(Le).contains(elf::PF_W)
        };
        let mut data = elf.segments.iter().rev().filter(is_data);
        let layout = data.find_map(|it| Layout::find(&relocated(elf, it)?, magic_at))?;
        Some(Self {
            table: elf.bytes_at(
                layout.table.start,
                layout.table.end.checked_sub(layout.table.start)?,
            )?,
            function_data: elf.bytes_at(layout.function_data, layout.most_function_data())?,
            layout,
        })
    }

    fn open(&self) -> Option<Table<'_>> {
        self.layout.open(&self.table, &self.function_data)
    }

    /// The functions at `address`, innermost first; `None` unless that is Go's code.
    pub fn frames(&self, address: u64) -> Option<Vec<SourceFrame>> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let table = self.open()?;
        let function = table.function_at(address).filter(|it| it.is_go())?;
        let present = |frame: wakeline_pclntab::SourceFrame| SourceFrame {
            name: Some(String::from_utf8_lossy(frame.function).into_owned()),
            file: Some(String::from_utf8_lossy(frame.file).into_owned()),
            line: Some(frame.line),
        };
        let whole = function
            .frames(address)
            .map(|it| it.map(present))
            .collect::<Option<_>>();
        Some(whole.unwrap_or_else(|| {
            vec![SourceFrame {
                name: function.name().map(text),
                ..SourceFrame::default()
            }]
        }))
    }

    /// The folder of the standard library's packages, which is empty after `-trimpath`.
    pub fn standard_library(&self) -> Option<String> {
        let table = self.open()?;
        let file = table
            .files()
            .find_map(|it| it.strip_suffix(b"runtime/proc.go"))?;
        Some(String::from_utf8_lossy(file).into_owned())
    }
}

/// A segment as it is once loaded at its own address. Not every linker stores the pointers in place.
fn relocated(elf: &Elf, segment: &Segment) -> Option<Vec<u8>> {
    let mut data = elf.segment_data(segment)?.to_vec();
    for section in elf
        .sections
        .iter()
        .filter(|it| it.sh_type.get(Le) == elf::SHT_RELA)
    {
        let bytes = elf.section_data(section)?;
        for entry in object::pod::slice_from_all_bytes::<Rela64<Le>>(&bytes).ok()? {
            let offset = entry.r_offset.get(Le).wrapping_sub(segment.p_vaddr.get(Le));
            if entry.r_info.get(Le) == wakeline_arch::RELATIVE_RELOCATION.into()
                && let Some(word) =
                    (data.get_mut(offset as usize..)).and_then(<[u8]>::first_chunk_mut)
            {
                *word = entry.r_addend.get(Le).to_le_bytes();
            }
        }
    }
    Some(data)
}
