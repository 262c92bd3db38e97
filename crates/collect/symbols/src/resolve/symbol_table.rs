//! Function names from `.symtab` or `.dynsym`.

use std::borrow::Cow;
use std::rc::Rc;

use object::LittleEndian as Le;
use object::elf::{self, Sym64};

use crate::elf::{Elf, string_at};

/// The functions of one symbol table, by address.
pub(super) struct SymbolTable {
    functions: Vec<Function>,
    names: Rc<[u8]>,
}

struct Function {
    start: u64,
    end: u64,
    /// The greatest `end` up to this entry, which bounds the search for an enclosing symbol.
    reach: u64,
    name: u32,
    is_local: bool,
}

impl SymbolTable {
    pub fn read(elf: &Elf, kind: elf::SectionType) -> Option<Self> {
        let section = elf.sections.iter().find(|s| s.sh_type.get(Le) == kind)?;
        let names = elf.section_data(elf.sections.get(section.sh_link.get(Le) as usize)?)?;
        let bytes = elf.section_data(section)?;
        let symbols = object::pod::slice_from_all_bytes::<Sym64<Le>>(&bytes).ok()?;
        let mut functions: Vec<_> = symbols.iter().filter_map(Function::new).collect();
        functions.sort_unstable_by_key(|function| function.start);
        let mut reach = 0;
        for function in &mut functions {
            reach = function.end.max(reach);
            function.reach = reach;
        }
        Some(Self { functions, names })
    }

    /// Where the function of that name starts.
    pub fn start_of(&self, name: &str) -> Option<u64> {
        let is_named = |it: &&Function| string_at(&self.names, it.name) == Some(name.as_bytes());
        Some(self.functions.iter().find(is_named)?.start)
    }

    /// The name of the function that contains `address`, without its version. Of several aliases
    /// it is the one that a programmer would write: `write`, not `__libc_write`.
    pub fn find(&self, address: u64) -> Option<Cow<'_, str>> {
        let after = self.functions.partition_point(|f| f.start <= address);
        let (_, name) = (self.functions[..after].iter().rev())
            .take_while(|function| address < function.reach)
            .filter(|function| address < function.end)
            .filter_map(|function| {
                let versioned = string_at(&self.names, function.name)?;
                let name = versioned.split(|byte| *byte == b'@').next()?;
                let underscores = name.iter().take_while(|byte| **byte == b'_').count();
                let size = function.end - function.start;
                let rank = (size, function.is_local, underscores, name.len());
                (!name.is_empty()).then_some((rank, name))
            })
            .min()?;
        Some(String::from_utf8_lossy(name))
    }
}

impl Function {
    fn new(symbol: &Sym64<Le>) -> Option<Self> {
        let is_code = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
        let start = symbol.st_value.get(Le);
        let end = start.checked_add(symbol.st_size.get(Le))?;
        (is_code && symbol.st_shndx.get(Le) != elf::SHN_UNDEF).then_some(Self {
            start,
            end,
            reach: end,
            name: symbol.st_name.get(Le),
            is_local: symbol.st_bind() == elf::STB_LOCAL,
        })
    }
}
