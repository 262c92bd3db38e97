//! Looking a symbol up in one loaded object, without the lock and the allocations of `dlsym`.

use core::ffi::{CStr, c_char, c_void};

use libc::Elf64_Sym;

const DT_HASH: i64 = 4;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_GNU_HASH: i64 = 0x6fff_fef5;
const DT_VERSYM: i64 = 0x6fff_fff0;
const DT_VERDEF: i64 = 0x6fff_fffc;
const STT_GNU_IFUNC: u8 = 10;
/// Marks a version other than the default.
const HIDDEN: u16 = 0x8000;
/// Version indexes up to this one mean that the symbol has none.
const UNVERSIONED: u16 = 1;

/// An entry of the dynamic section.
#[repr(C)]
struct Dynamic {
    tag: i64,
    value: usize,
}

/// The symbols that one loaded object defines for others.
pub struct Exports {
    bias: usize,
    dynamic: *const Dynamic,
}

#[repr(C)]
struct VersionDefinition {
    format: u16,
    flags: u16,
    index: u16,
    count: u16,
    hash: u32,
    names: u32,
    next: u32,
}

impl Exports {
    /// # Safety
    /// `dynamic` must be null or the dynamic section of an object with this load bias, which must
    /// stay loaded while the result is used.
    pub unsafe fn new(bias: usize, dynamic: *const c_void) -> Self {
        Self {
            bias,
            dynamic: dynamic.cast(),
        }
    }

    fn table<T>(&self, tag: i64) -> Option<*const T> {
        // SAFETY: a dynamic section ends with a zero tag.
        let entries = (0..).map_while(|index| unsafe {
            let entry = self.dynamic.as_ref().map(|_| &*self.dynamic.add(index));
            entry.filter(|entry| entry.tag != 0)
        });
        let value = { entries }.find(|entry| entry.tag == tag)?.value;
        // The loader adds the bias to some entries in place, and not to others.
        Some((value + if value < self.bias { self.bias } else { 0 }) as *const T)
    }

    /// The address of `name`: of that version, or of the default one if `version` is empty.
    pub fn lookup(&self, name: &str, version: &str) -> Option<usize> {
        let symbols = self.table::<Elf64_Sym>(DT_SYMTAB)?;
        let strings = self.table::<c_char>(DT_STRTAB)?;
        let versions = self.table::<u16>(DT_VERSYM);
        // SAFETY: the loader relies on these tables in the same way.
        unsafe {
            let text = |offset: u32| CStr::from_ptr(strings.add(offset as usize)).to_bytes();
            let mut best: Option<&Elf64_Sym> = None;
            self.candidates(name.as_bytes(), &mut |index| {
                let symbol = &*symbols.add(index);
                if symbol.st_shndx == 0 || text(symbol.st_name) != name.as_bytes() {
                    return;
                }
                let found = versions.map_or(UNVERSIONED, |versions| *versions.add(index));
                let wanted = match version {
                    // A function kept only for old programs has no default.
                    "" => found & HIDDEN == 0 || best.is_none(),
                    _ if found <= UNVERSIONED => true,
                    _ => self.version_name(found & !HIDDEN).map(text) == Some(version.as_bytes()),
                };
                if wanted {
                    best = Some(symbol);
                }
            });
            let address = self.bias.wrapping_add(best?.st_value as usize);
            Some(match best?.st_info & 0xf {
                STT_GNU_IFUNC => core::mem::transmute::<usize, extern "C" fn() -> usize>(address)(),
                _ => address,
            })
        }
    }

    /// Where in the string table the version with this index is named.
    fn version_name(&self, index: u16) -> Option<u32> {
        let mut definition = self.table::<VersionDefinition>(DT_VERDEF)?;
        // SAFETY: definitions are chained by byte offsets, and the last has a zero one.
        unsafe {
            while (*definition).index != index {
                let next = (*definition).next as usize;
                definition = (next != 0).then(|| definition.byte_add(next))?;
            }
            Some(*definition.byte_add((*definition).names as usize).cast())
        }
    }

    /// Visits the index of each symbol in the hash bucket of `name`.
    fn candidates(&self, name: &[u8], visit: &mut dyn FnMut(usize)) {
        let bytes = name.iter().map(|byte| u32::from(*byte));
        // SAFETY: both walks follow the table's own counts and end marks.
        unsafe {
            if let Some(table) = self.table::<u32>(DT_GNU_HASH) {
                let word = |index: usize| *table.add(index) as usize;
                let (buckets, first_symbol, first_bucket) = (word(0), word(1), 4 + 2 * word(2));
                let hash = bytes.fold(5381u32, |hash, byte| {
                    hash.wrapping_mul(33).wrapping_add(byte)
                });
                let mut index = word(first_bucket + hash as usize % buckets.max(1));
                while buckets != 0 && index != 0 && index >= first_symbol {
                    visit(index);
                    let is_last = word(first_bucket + buckets + index - first_symbol) & 1 != 0;
                    index = if is_last { 0 } else { index + 1 };
                }
            } else if let Some(table) = self.table::<u32>(DT_HASH) {
                let word = |index: usize| *table.add(index) as usize;
                let hash = bytes.fold(0u32, |hash, byte| {
                    let hash = (hash << 4).wrapping_add(byte);
                    (hash ^ (hash & 0xf000_0000) >> 24) & 0x0fff_ffff
                });
                let mut index = word(2 + hash as usize % word(0).max(1));
                while index != 0 {
                    visit(index);
                    index = word(2 + word(0) + index);
                }
            }
        }
    }
}
