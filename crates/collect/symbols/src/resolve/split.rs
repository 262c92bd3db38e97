//! Split DWARF: the `.dwo` and `.dwp` files that hold a module's functions and inlined calls.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use addr2line::SplitDwarfLoad;
use gimli::{Dwarf, DwarfPackage, LittleEndian, SectionId};

use super::sections::{Reader, is_needed, read_section};
use crate::binary::debug_files::folders_of;
use crate::elf::{Contents, Elf};
use crate::{Binary, paths};

/// Finds a module's split units as they are needed.
pub(super) struct SplitFiles {
    module_path: PathBuf,
    built_by_ns: u64,
    package: OnceCell<Option<DwarfPackage<Reader>>>,
}

impl SplitFiles {
    pub fn new(binary: &Binary) -> Self {
        Self {
            module_path: paths::from_bytes(&binary.module().path).to_owned(),
            built_by_ns: binary.built_by_ns(),
            package: OnceCell::new(),
        }
    }

    pub fn find(&self, wanted: &SplitDwarfLoad<Reader>) -> Option<Dwarf<Reader>> {
        let package = self.package.get_or_init(|| self.read_package()).as_ref();
        package
            .and_then(|package| package.find_cu(wanted.dwo_id, &wanted.parent).ok()?)
            .or_else(|| self.read_loose(wanted))
    }

    fn read_package(&self) -> Option<DwarfPackage<Reader>> {
        let paths = [
            Some(self.module_path.clone()),
            self.module_path.canonicalize().ok(),
        ];
        paths.iter().flatten().find_map(|path| {
            self.read(&path.with_added_extension("dwp"), |elf| {
                let empty = Reader::new(Default::default(), LittleEndian);
                // The index slices every section, so none can be left out.
                DwarfPackage::load(|id| read_section(elf, id.dwo_name()), empty).ok()
            })
        })
    }

    /// Looks where the compiler wrote the file, then beside the module.
    fn read_loose(&self, wanted: &SplitDwarfLoad<Reader>) -> Option<Dwarf<Reader>> {
        let name = paths::from_bytes(wanted.path.as_ref()?);
        let file_name = name.file_name()?;
        let compiled_in = paths::from_bytes(wanted.comp_dir.as_deref().unwrap_or_default());
        let beside = folders_of(&self.module_path).flat_map(|f| [f.join(name), f.join(file_name)]);
        let mut places = std::iter::once(compiled_in.join(name)).chain(beside);
        places.find_map(|path| {
            self.read(&path, |elf| {
                let section =
                    |id| read_section(elf, SectionId::dwo_name(id).filter(|_| is_needed(id)));
                let mut dwarf = Dwarf::load(section).ok()?;
                dwarf.make_dwo(&wanted.parent);
                let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
                (unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
            })
        })
    }

    /// LLVM leaves line numbers out of a unit's id, so the id alone cannot expose a rebuild: the
    /// file must also be as old as the build.
    fn read<T>(&self, path: &Path, read: impl FnOnce(&Elf) -> Option<T>) -> Option<T> {
        let contents = Contents::open(path).ok()?;
        let elf = Elf::parse(&contents).ok()?;
        if elf.stamp.modified_ns > self.built_by_ns {
            return None;
        }
        read(&elf).filter(|_| elf.is_unchanged())
    }
}
