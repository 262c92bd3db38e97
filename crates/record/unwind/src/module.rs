//! Finding the loaded ELF object that holds an address.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::sync::atomic::{AtomicPtr, Ordering};
use core::{ptr, slice};

use libc::{Elf64_Ehdr, Elf64_Phdr, PF_R, PF_X, PT_DYNAMIC, PT_GNU_EH_FRAME, PT_LOAD, PT_NOTE};

use crate::arch::{LOADER_ENTRY_BYTES, PAGE_SIZE};
use crate::exports::Exports;
use crate::listed;
use crate::python::{Probe, loan};

const NT_GNU_BUILD_ID: u32 = 3;

/// An ELF object in memory. It and its slices are valid only while that object stays loaded, as
/// one with a frame on the current stack does.
#[derive(Clone, Copy)]
pub struct LoadedModule {
    /// The start of the first page.
    pub start: u64,
    /// One past the last byte of the last segment.
    pub end: u64,
    /// Run-time address minus link-time address.
    pub bias: u64,
    /// The link map's name, which is empty for the main program.
    pub name: &'static [u8],
    headers: &'static [Elf64_Phdr],
}

impl LoadedModule {
    /// # Safety
    /// The arguments must be the loader's description of a loaded object.
    unsafe fn new(bias: u64, name: *const c_char, headers: &'static [Elf64_Phdr]) -> Option<Self> {
        let loads = || headers.iter().filter(|header| header.p_type == PT_LOAD);
        let start = loads().map(|load| load.p_vaddr).min()?;
        let end = loads()
            .map(|load| load.p_vaddr.wrapping_add(load.p_memsz))
            .max()?;
        Some(Self {
            start: bias.wrapping_add(start) & !(PAGE_SIZE - 1),
            end: bias.wrapping_add(end),
            bias,
            name: if name.is_null() {
                &[]
            } else {
                // SAFETY: the loader keeps the name, with its terminator, as long as the object.
                unsafe { CStr::from_ptr(name) }.to_bytes()
            },
            headers,
        })
    }

    /// The GNU build id, or nothing if the object has none.
    pub fn build_id(&self) -> &[u8] {
        self.headers_of(PT_NOTE)
            .find_map(|header| {
                let notes = self.bytes_from(self.address_of(header))?;
                let alignment = if header.p_align == 8 { 8 } else { 4 };
                find_build_id(notes.get(..header.p_filesz as usize)?, alignment)
            })
            .unwrap_or_default()
    }

    /// The page-aligned range that the first `PT_LOAD` maps from the file. That is its name in
    /// `/proc/self/map_files`, unless the kernel has since merged or split the mapping.
    pub fn first_mapping(&self) -> (u64, u64) {
        let end = self.headers_of(PT_LOAD).next().map_or(self.end, |load| {
            self.address_of(load).wrapping_add(load.p_filesz)
        });
        (
            self.start,
            end.wrapping_add(PAGE_SIZE - 1) & !(PAGE_SIZE - 1),
        )
    }

    /// Its dynamic symbols.
    pub fn exports(&self) -> Option<Exports> {
        let dynamic = self.address_of(self.headers_of(PT_DYNAMIC).next()?);
        // SAFETY: both are this object's, and the result is used only while `self` is valid.
        Some(unsafe { Exports::new(self.bias as usize, dynamic as *const c_void) })
    }

    /// The address of `.eh_frame_hdr`.
    pub(crate) fn unwind_index(&self) -> Option<u64> {
        Some(self.address_of(self.headers_of(PT_GNU_EH_FRAME).next()?))
    }

    /// Another object may be mapped in a hole between this one's segments.
    pub(crate) fn holds(&self, address: u64) -> bool {
        self.rest_of_segment(address, u32::MAX).is_some()
    }

    /// Whether `other` has the same description, in the same memory.
    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.start, self.end, self.bias) == (other.start, other.end, other.bias)
            && ptr::eq(self.name, other.name)
            && ptr::eq(self.headers, other.headers)
    }

    /// Whether `address` is in one of its executable segments.
    pub fn has_code_at(&self, address: u64) -> bool {
        self.rest_of_segment(address, PF_X).is_some()
    }

    /// The bytes from `address` to the end of the readable segment that holds it.
    pub(crate) fn bytes_from(&self, address: u64) -> Option<&'static [u8]> {
        let length = self.rest_of_segment(address, PF_R)?;
        // SAFETY: the loader mapped this range as readable.
        Some(unsafe { slice::from_raw_parts(address as *const u8, length as usize) })
    }

    /// Whether `address` is in the dynamic loader's entry code, which has no unwind table and is
    /// the outermost frame of a library's constructor.
    pub(crate) fn is_loader_entry(&self, address: u64) -> bool {
        // SAFETY: the kernel always supplies AT_BASE, so `errno` is left alone.
        if self.start != unsafe { libc::getauxval(libc::AT_BASE) } {
            return false;
        }
        // SAFETY: AT_BASE is the address of the loader's ELF header.
        let entry = unsafe { (*(self.start as *const Elf64_Ehdr)).e_entry };
        address.wrapping_sub(self.bias.wrapping_add(entry)) < LOADER_ENTRY_BYTES
    }

    fn headers_of(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        self.headers
            .iter()
            .filter(move |header| header.p_type == kind)
    }

    fn address_of(&self, header: &Elf64_Phdr) -> u64 {
        self.bias.wrapping_add(header.p_vaddr)
    }

    fn rest_of_segment(&self, address: u64, permission: u32) -> Option<u64> {
        self.headers_of(PT_LOAD).find_map(|load| {
            let offset = address.wrapping_sub(self.address_of(load));
            (load.p_flags & permission != 0 && offset < load.p_memsz).then(|| load.p_memsz - offset)
        })
    }
}

fn find_build_id(mut notes: &[u8], alignment: usize) -> Option<&[u8]> {
    const HEADER_BYTES: usize = 12;
    loop {
        let word = |offset: usize| Some(u32::from_ne_bytes(*notes.get(offset..)?.first_chunk()?));
        let name_end = HEADER_BYTES + word(0)? as usize;
        let value_start = name_end.next_multiple_of(alignment);
        let value_end = value_start + word(4)? as usize;
        if word(8)? == NT_GNU_BUILD_ID && notes.get(HEADER_BYTES..name_end)? == b"GNU\0" {
            return notes.get(value_start..value_end);
        }
        notes = notes.get(value_end.next_multiple_of(alignment)..)?;
    }
}

/// The public start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: u64,
    name: *const c_char,
    dynamic: u64,
}

/// glibc's `struct dl_find_object`.
#[repr(C)]
struct FoundObject {
    flags: u64,
    map_start: u64,
    map_end: u64,
    link_map: *const LinkMap,
    eh_frame: u64,
    reserved: [u64; 7],
}

type FindObject = unsafe extern "C" fn(u64, *mut FoundObject) -> c_int;

static FIND_OBJECT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Switches to glibc's lock-free `_dl_find_object`, if it has one, and notes a Python interpreter
/// that is loaded already. Not for a signal handler.
///
/// The function is looked up here because even a weak reference would make the linker demand the
/// symbol version `GLIBC_2.35`.
pub fn init() {
    // Any `dlsym` would discard the message that the program's next `dlerror` is to return.
    let exported =
        |module: &LoadedModule| module.exports()?.lookup("_dl_find_object", "GLIBC_2.35");
    let owner = first_module_where(&|module| exported(module).is_some());
    if let Some(function) = owner.as_ref().and_then(exported) {
        FIND_OBJECT.store(function as *mut c_void, Ordering::Relaxed);
    }
    let is_python = |module: &LoadedModule| matches!(Probe::of(module), Probe::Recognised(_));
    if let Some(interpreter) = first_module_where(&is_python) {
        loan::offer(interpreter.start);
    }
}

/// The module that holds `address`, if the loader knows one. The vdso counts as a module.
pub fn find_module(address: u64) -> Option<LoadedModule> {
    match find_object() {
        Some(find) => describe(&call(find, address)?).or_else(|| search_with_lock(address)),
        None => listed::find(address).or_else(|| search_with_lock(address)),
    }
}

/// Whether a module holds `address`; false also when finding out would take a lock.
pub(crate) fn is_known_loaded(address: u64) -> bool {
    find_object().is_some_and(|find| call(find, address).is_some())
}

pub(crate) fn has_find_object() -> bool {
    find_object().is_some()
}

fn find_object() -> Option<FindObject> {
    // SAFETY: the pointer is null or `_dl_find_object`, which has this signature.
    unsafe {
        mem::transmute::<*mut c_void, Option<FindObject>>(FIND_OBJECT.load(Ordering::Relaxed))
    }
}

fn call(find: FindObject, address: u64) -> Option<FoundObject> {
    let mut found = MaybeUninit::<FoundObject>::zeroed();
    // SAFETY: the function accepts any address, and zeros are valid in the fields that it skips.
    unsafe { (find(address, found.as_mut_ptr()) == 0).then(|| found.assume_init()) }
}

/// Completes the loader's answer with the program headers, which it leaves out.
fn describe(found: &FoundObject) -> Option<LoadedModule> {
    // SAFETY: the link map lives as long as the object.
    let map = unsafe { found.link_map.as_ref() }?;
    let belongs = |headers: &&[Elf64_Phdr]| {
        headers.iter().any(|header| {
            header.p_type == PT_DYNAMIC && map.bias.wrapping_add(header.p_vaddr) == map.dynamic
        })
    };
    // For a main program with holes, `map_start` is the start of one segment only. Its name, which
    // is empty, must decide: small objects often have their dynamic sections at equal addresses.
    // SAFETY: a link map's name is null or a C string.
    let is_main_program = unsafe { map.name.as_ref() }.is_none_or(|first| *first == 0);
    let headers = main_program_headers()
        .filter(|headers| is_main_program && belongs(headers))
        .or_else(|| headers_in_first_page(found).filter(belongs))?;
    // SAFETY: all three describe the object that the loader found.
    unsafe { LoadedModule::new(map.bias, map.name, headers) }
}

fn main_program_headers() -> Option<&'static [Elf64_Phdr]> {
    // SAFETY: the kernel always supplies both values, so `errno` is left alone, and the loader has
    // read the headers at that address.
    unsafe {
        let first = libc::getauxval(libc::AT_PHDR) as *const Elf64_Phdr;
        let count = libc::getauxval(libc::AT_PHNUM) as usize;
        (!first.is_null()).then(|| slice::from_raw_parts(first, count))
    }
}

fn headers_in_first_page(found: &FoundObject) -> Option<&'static [Elf64_Phdr]> {
    if found.map_start == 0 || !found.map_start.is_multiple_of(PAGE_SIZE) {
        return None;
    }
    // SAFETY: the object's first page is mapped, and any bytes are a valid header.
    let elf = unsafe { &*(found.map_start as *const Elf64_Ehdr) };
    let count = usize::from(elf.e_phnum);
    let end = elf
        .e_phoff
        .checked_add((count * size_of::<Elf64_Phdr>()) as u64)?;
    if !elf.e_ident.starts_with(b"\x7fELF") || end > PAGE_SIZE || !elf.e_phoff.is_multiple_of(8) {
        return None;
    }
    // SAFETY: the headers are aligned and within that same page.
    Some(unsafe { slice::from_raw_parts((found.map_start + elf.e_phoff) as *const _, count) })
}

fn search_with_lock(address: u64) -> Option<LoadedModule> {
    listed::may_lock().then(|| first_module_where(&|module| module.holds(address)))?
}

/// Takes the loader's lock.
pub(crate) fn first_module_where(
    is_wanted: &dyn Fn(&LoadedModule) -> bool,
) -> Option<LoadedModule> {
    type Search<'a> = (&'a dyn Fn(&LoadedModule) -> bool, Option<LoadedModule>);

    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: `data` is the `Search` below, and `info` describes a loaded object.
        let ((is_wanted, found), info) = unsafe { (&mut *data.cast::<Search>(), &*info) };
        if info.dlpi_phdr.is_null() {
            return 0;
        }
        // SAFETY: the loader keeps the headers and the name as long as the object.
        let module = unsafe {
            let headers = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            LoadedModule::new(info.dlpi_addr, info.dlpi_name, headers)
        };
        *found = module.filter(is_wanted);
        found.is_some().into()
    }

    let mut search: Search = (is_wanted, None);
    // SAFETY: `visit` matches the data that it is given.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
