//! Reading one loaded object's dynamic symbols, without the lock and the allocations of `dlsym`.

use core::ffi::{CStr, c_char, c_void};
use core::{iter, ptr, slice};

use libc::Elf64_Sym;

const DT_PLTRELSZ: i64 = 2;
const DT_HASH: i64 = 4;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_RPATH: i64 = 15;
const DT_JMPREL: i64 = 23;
const DT_RUNPATH: i64 = 29;
const DT_GNU_HASH: i64 = 0x6fff_fef5;
const DT_VERSYM: i64 = 0x6fff_fff0;
const DT_RELACOUNT: i64 = 0x6fff_fff9;
const DT_VERDEF: i64 = 0x6fff_fffc;
const STT_GNU_IFUNC: u8 = 10;
/// Version indexes up to this one mean that the symbol has none.
const UNVERSIONED: u16 = 1;

/// An entry of the dynamic section.
#[repr(C)]
struct Dynamic {
    tag: i64,
    value: usize,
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

/// The start of a GNU hash table. A Bloom filter, the buckets and each symbol's hash follow.
#[repr(C)]
struct GnuHash {
    buckets: u32,
    first_symbol: u32,
    filter_words: u32,
    filter_shift: u32,
}

/// The dynamic symbols of one loaded object.
pub struct Exports {
    bias: usize,
    dynamic: *const Dynamic,
    symbols: *const Elf64_Sym,
    strings: *const c_char,
    versions: *const u16,
    definitions: *const VersionDefinition,
    gnu_hash: *const GnuHash,
    sysv_hash: *const u32,
}

/// An entry of an object's dynamic symbol table.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    table: &'a Exports,
    index: usize,
}

impl Exports {
    /// With this bit of its word in [`Self::hashed`] flipped, a symbol is lost to the loader, which
    /// compares hashes before names. It is still found here.
    pub const SPOILT: u32 = 1 << 31;

    /// # Safety
    /// `dynamic` must be null or the dynamic section of an object with this load bias, which must
    /// stay loaded while the result is used.
    pub unsafe fn new(bias: usize, dynamic: *const c_void) -> Self {
        let mut this = Self {
            bias,
            dynamic: dynamic.cast(),
            symbols: ptr::null(),
            strings: ptr::null(),
            versions: ptr::null(),
            definitions: ptr::null(),
            gnu_hash: ptr::null(),
            sysv_hash: ptr::null(),
        };
        for &Dynamic { tag, value } in this.entries() {
            match tag {
                DT_SYMTAB => this.symbols = this.pointer(value),
                DT_STRTAB => this.strings = this.pointer(value),
                DT_VERSYM => this.versions = this.pointer(value),
                // The loader never adds the bias to this one.
                DT_VERDEF => this.definitions = value.wrapping_add(bias) as _,
                DT_GNU_HASH => this.gnu_hash = this.pointer(value),
                DT_HASH => this.sysv_hash = this.pointer(value),
                _ => {}
            }
        }
        this
    }

    fn entries(&self) -> impl Iterator<Item = &'static Dynamic> + use<> {
        let first = Some(self.dynamic).filter(|first| !first.is_null());
        iter::successors(first, |entry| Some(entry.wrapping_add(1)))
            // SAFETY: a dynamic section ends with a zero tag.
            .map(|entry| unsafe { &*entry })
            .take_while(|entry| entry.tag != 0)
    }

    /// Whether the object names folders of its own in which to look for others.
    pub fn has_run_path(&self) -> bool {
        self.entries()
            .any(|entry| matches!(entry.tag, DT_RPATH | DT_RUNPATH))
    }

    /// The loader adds the bias to these entries in place, unless the section is read-only, as the
    /// vDSO's is. That may have been linked for the kernel's half of memory, so the test is signed.
    fn pointer<T>(&self, value: usize) -> *const T {
        match (value as isize) < self.bias as isize {
            true => value.wrapping_add(self.bias) as *const T,
            false => value as *const T,
        }
    }

    /// The address of `name`: of that version, or of the default one if `version` is empty.
    pub fn lookup(&self, name: &str, version: &str) -> Option<usize> {
        let symbol = self.find(name.as_bytes(), version.as_bytes())?;
        Some(match symbol.entry().st_info & 0xf {
            // SAFETY: such a symbol is a function that chooses the address, on some processors by their
            // capabilities. The kernel always gives those, so `errno` stays.
            STT_GNU_IFUNC => unsafe {
                core::mem::transmute::<usize, extern "C" fn(u64) -> usize>(symbol.address())(
                    libc::getauxval(libc::AT_HWCAP),
                )
            },
            _ => symbol.address(),
        })
    }

    /// The symbol whose address [`Self::lookup`] gives.
    pub fn find(&self, name: &[u8], version: &[u8]) -> Option<Symbol<'_>> {
        // A function kept only for old programs has no default.
        let mut old = None;
        let found = self.find_where(name, |symbol| match version {
            [] if symbol.is_old_version() => {
                old = Some(*symbol);
                false
            }
            [] => true,
            _ => [version, &[]].contains(&symbol.version()),
        });
        found.or(old)
    }

    /// The first definition of `name`, of any version, that `is_wanted`.
    #[inline]
    pub fn find_where<'a>(
        &'a self,
        name: &[u8],
        mut is_wanted: impl FnMut(&Symbol<'a>) -> bool,
    ) -> Option<Symbol<'a>> {
        let bytes = name.iter().map(|byte| u32::from(*byte));
        let mut wanted = |index| {
            let it = Symbol { table: self, index };
            (it.entry().st_shndx != 0 && it.is_named(name) && is_wanted(&it)).then_some(it)
        };
        // SAFETY: both walks follow the table's own counts and end marks.
        unsafe {
            if let Some(table) = self.gnu_hash.as_ref() {
                let hash = bytes.fold(5381u32, |hash, byte| {
                    hash.wrapping_mul(33).wrapping_add(byte)
                });
                let bucket = hash.checked_rem(table.buckets)? as usize;
                let mut index =
                    Some(*self.gnu_buckets().add(bucket) as usize).filter(|it| *it != 0)?;
                loop {
                    let word = *self.hash_of(index);
                    if (word ^ hash) & !(Self::SPOILT | 1) == 0
                        && let Some(symbol) = wanted(index)
                    {
                        return Some(symbol);
                    }
                    index = (word & 1 == 0).then_some(index + 1)?;
                }
            }
            let buckets = *self.sysv_hash.as_ref()? as usize;
            let word =
                |index: usize| Some(*self.sysv_hash.add(2 + index) as usize).filter(|it| *it != 0);
            let hash = bytes.fold(0u32, |hash, byte| {
                let hash = (hash << 4).wrapping_add(byte);
                (hash ^ (hash & 0xf000_0000) >> 24) & 0x0fff_ffff
            });
            let first = word((hash as usize).checked_rem(buckets)?);
            iter::successors(first, |index| word(buckets + index)).find_map(wanted)
        }
    }

    /// # Safety
    /// The object has a GNU hash table.
    unsafe fn gnu_buckets(&self) -> *const u32 {
        // SAFETY: the caller's promise.
        unsafe {
            let filter = self.gnu_hash.add(1).cast::<u64>();
            filter.add((*self.gnu_hash).filter_words as usize).cast()
        }
    }

    /// # Safety
    /// The object has a GNU hash table, which lists this symbol.
    unsafe fn hash_of(&self, index: usize) -> *const u32 {
        // SAFETY: the caller's promise.
        unsafe {
            let table = &*self.gnu_hash;
            (self.gnu_buckets()).add(table.buckets as usize + index - table.first_symbol as usize)
        }
    }

    /// Each symbol in the GNU hash table, with its word there: its hash, but for the lowest bit.
    pub fn hashed(&self) -> impl ExactSizeIterator<Item = (Symbol<'_>, *const u32)> + Clone {
        // SAFETY: the last bucket in use starts the last chain, which has an end mark.
        let indexes = unsafe {
            self.gnu_hash.as_ref().and_then(|table| {
                let buckets = slice::from_raw_parts(self.gnu_buckets(), table.buckets as usize);
                let start = *buckets.iter().rfind(|start| **start != 0)? as usize;
                let last = (start..).find(|index| *self.hash_of(*index) & 1 != 0)?;
                Some(table.first_symbol as usize..last + 1)
            })
        };
        let entry = |index| {
            // SAFETY: these are the symbols that the table lists.
            let hash = unsafe { self.hash_of(index) };
            (Symbol { table: self, index }, hash)
        };
        indexes.unwrap_or(0..0).map(entry)
    }

    /// False if the object's Bloom filter rules out a symbol with this word from [`Self::hashed`].
    #[inline]
    pub fn may_define(&self, hash: u32) -> bool {
        // SAFETY: the filter follows the header, and its length is a power of two.
        unsafe {
            self.gnu_hash.as_ref().is_none_or(|table| {
                let index = (hash / 64) & table.filter_words.saturating_sub(1);
                let word = *self.gnu_hash.add(1).cast::<u64>().add(index as usize);
                (word >> (hash & 62)) & 3 != 0
                    && (word >> (hash.wrapping_shr(table.filter_shift) % 64)) & 1 != 0
            })
        }
    }

    /// Each relocation that names a symbol: the symbol, the relocation's type, and its place.
    pub fn references(&self) -> impl Iterator<Item = (Symbol<'_>, u32, usize)> {
        let value = |tag| Some(self.entries().find(|entry| entry.tag == tag)?.value);
        let table = |start, bytes| {
            let (start, bytes) = (self.pointer::<[usize; 3]>(value(start)?), value(bytes)?);
            // SAFETY: the loader has read this table, of an offset, a type and an addend each.
            Some(unsafe { slice::from_raw_parts(start, bytes / size_of::<[usize; 3]>()) })
        };
        let relative = value(DT_RELACOUNT).unwrap_or(0);
        let of_data = table(DT_RELA, DT_RELASZ).and_then(|all| all.get(relative..));
        let tables = [of_data, table(DT_JMPREL, DT_PLTRELSZ)];
        (tables.into_iter().flatten().flatten()).filter_map(|&[offset, info, _]| {
            let (index, place) = (info >> 32, self.bias.wrapping_add(offset));
            (index != 0).then_some((Symbol { table: self, index }, info as u32, place))
        })
    }

    /// The versions that the object defines, with their indexes.
    pub fn versions(&self) -> impl Iterator<Item = (u16, &[u8])> {
        // SAFETY: definitions are chained by byte offsets, and the last has a zero one.
        unsafe {
            let all = iter::successors(Some(self.definitions).filter(|it| !it.is_null()), |it| {
                ((**it).next != 0).then(|| it.byte_add((**it).next as usize))
            });
            all.map(|it| {
                let name = *it.byte_add((*it).names as usize).cast::<u32>();
                ((*it).index, self.text(name))
            })
        }
    }

    /// # Safety
    /// `offset` is from one of the object's tables.
    unsafe fn text(&self, offset: u32) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(self.strings.add(offset as usize)) }.to_bytes()
    }
}

impl<'a> Symbol<'a> {
    /// In a version index, marks a version other than the default.
    pub const OLD_VERSION: u16 = 0x8000;

    /// Its place in the table.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its entry in the table.
    pub fn entry(&self) -> &'a Elf64_Sym {
        // SAFETY: the index came from one of the object's own tables.
        unsafe { &*self.table.symbols.add(self.index) }
    }

    /// Where it is in memory, if the object defines it.
    pub fn address(&self) -> usize {
        self.table.bias.wrapping_add(self.entry().st_value as usize)
    }

    /// Its name.
    pub fn name(&self) -> &'a [u8] {
        // SAFETY: the offset is the entry's own.
        unsafe { self.table.text(self.entry().st_name) }
    }

    fn is_named(&self, name: &[u8]) -> bool {
        let own = (self.table.strings).wrapping_add(self.entry().st_name as usize);
        // SAFETY: a name has no zero byte, so the comparison stops at the string's end or before.
        let has = |(at, byte): (usize, &u8)| unsafe { *own.add(at).cast::<u8>() } == *byte;
        name.iter().enumerate().all(has) && has((name.len(), &0))
    }

    /// Its version index, if the object has such a table.
    pub fn version_entry(&self) -> Option<&'a u16> {
        let versions = self.table.versions;
        // SAFETY: the table has an entry for each symbol.
        (!versions.is_null()).then(|| unsafe { &*versions.add(self.index) })
    }

    /// Whether only programs that were linked with this very version get it.
    pub fn is_old_version(&self) -> bool {
        (self.version_entry()).is_some_and(|index| index & Self::OLD_VERSION != 0)
    }

    /// The name of the version that it is defined with; empty if there is none.
    pub fn version(&self) -> &'a [u8] {
        let own = self.version_entry().map(|index| index & !Self::OLD_VERSION);
        own.filter(|own| *own > UNVERSIONED)
            .and_then(|own| self.table.versions().find(|(index, _)| *index == own))
            .map_or(&[], |(_, name)| name)
    }
}
