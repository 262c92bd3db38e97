//! Lines and inlined calls from DWARF.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use addr2line::{Context, LookupContinuation, LookupResult};
use gimli::Dwarf;

use super::discarded::Discarded;
use super::sections::{Reader, is_needed, read_section};
use super::split::SplitFiles;
use crate::binary::debug_files::{DebugLink, Fetch};
use crate::elf::Elf;

/// One function at an address, as the debug information spells it.
#[derive(Default)]
pub(super) struct SourceFrame {
    pub name: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A module's debug sections. Each unit is parsed when an address first falls in it.
pub(super) struct DebugInfo {
    sections: Arc<Dwarf<Reader>>,
    index: OnceCell<Option<(Context<Reader>, Discarded)>>,
}

impl DebugInfo {
    /// Reads the sections of `elf`, which is at `path`; `None` if it has none or they are damaged.
    pub fn read(path: &Path, elf: &Elf, fetch: Fetch) -> Option<Self> {
        if !elf.has_dwarf() {
            return None;
        }
        let mut sections = read_sections(elf)?;
        let supplement = DebugLink::of_supplement(path, elf);
        if let Some(shared) =
            supplement.and_then(|link| link.read(fetch, |_, elf| read_sections(elf)))
        {
            sections.set_sup(shared);
        }
        Some(Self {
            sections: share(sections),
            index: OnceCell::new(),
        })
    }

    /// The functions at `address`, innermost first; none where the data is absent or damaged.
    pub fn frames(&self, address: u64, split: &SplitFiles) -> Vec<SourceFrame> {
        // A parser's slip on damaged input must not cost the caller its log. The parser's only
        // state is write-once cells, which a panic leaves unset.
        let lookup = AssertUnwindSafe(|| self.look_up(address, split));
        catch_unwind(lookup).ok().flatten().unwrap_or_default()
    }

    fn index_units(&self) -> Option<(Context<Reader>, Discarded)> {
        let context = Context::from_arc_dwarf(self.sections.clone()).ok()?;
        let discarded = match context.find_location(0) {
            Ok(None) => Discarded::default(),
            _ => Discarded::scan(&self.sections),
        };
        Some((context, discarded))
    }

    fn look_up(&self, address: u64, split: &SplitFiles) -> Option<Vec<SourceFrame>> {
        let (context, discarded) = self.index.get_or_init(|| self.index_units()).as_ref()?;
        if discarded.shadows(address) {
            return None;
        }
        let mut lookup = context.find_frames(address);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found.ok()?,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(split.find(&load).map(share));
                }
            }
        };
        let mut frames = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let location = frame.location.as_ref();
            frames.push(SourceFrame {
                name: frame.function.as_ref().and_then(function_name),
                file: location.and_then(|at| at.file).map(str::to_owned),
                line: location.and_then(|at| at.line).filter(|line| *line != 0),
            });
        }
        Some(frames)
    }
}

fn function_name(function: &addr2line::FunctionName<Reader>) -> Option<String> {
    use gimli::{
        DW_LANG_Fortran03, DW_LANG_Fortran08, DW_LANG_Fortran77, DW_LANG_Fortran90,
        DW_LANG_Fortran95,
    };
    let fortran = [
        DW_LANG_Fortran77,
        DW_LANG_Fortran90,
        DW_LANG_Fortran95,
        DW_LANG_Fortran03,
        DW_LANG_Fortran08,
    ];
    let name = function.raw_name().ok()?;
    // The linker's name for an external Fortran procedure has an underscore appended.
    let is_external_fortran = function.language.is_some_and(|l| fortran.contains(&l))
        && !name.starts_with('_')
        && name != "MAIN__";
    let plain = name.strip_suffix('_').filter(|_| is_external_fortran);
    Some(plain.unwrap_or(&name).to_owned()).filter(|name| !name.is_empty())
}

fn read_sections(elf: &Elf) -> Option<Dwarf<Reader>> {
    Dwarf::load(|id| read_section(elf, Some(id.name()).filter(|_| is_needed(id)))).ok()
}

#[expect(clippy::arc_with_non_send_sync, reason = "addr2line asks for an Arc")]
fn share(sections: Dwarf<Reader>) -> Arc<Dwarf<Reader>> {
    Arc::new(sections)
}
