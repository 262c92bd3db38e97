//! One ELF object in memory, and the loader's list of them.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::{ptr, slice};

use libc::{
    Elf64_Ehdr, Elf64_Phdr, PF_R, PF_W, PF_X, PT_DYNAMIC, PT_GNU_EH_FRAME, PT_LOAD, PT_NOTE,
};
use wakeline_arch::LOADER_ENTRY_BYTES;

use super::exports::Exports;
use crate::pages::page_size;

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
    /// Stands in for an `.eh_frame_hdr` that it lacks.
    pub(super) own_index: Option<&'static [u8]>,
}

impl LoadedModule {
    /// # Safety
    /// The arguments must be the loader's description of a loaded object.
    pub(super) unsafe fn new(
        bias: u64,
        name: *const c_char,
        headers: &'static [Elf64_Phdr],
    ) -> Option<Self> {
        let loads = || headers.iter().filter(|header| header.p_type == PT_LOAD);
        let start = loads().map(|load| load.p_vaddr).min()?;
        let end = loads()
            .map(|load| load.p_vaddr.wrapping_add(load.p_memsz))
            .max()?;
        Some(Self {
            start: bias.wrapping_add(start) & !(page_size() as u64 - 1),
            end: bias.wrapping_add(end),
            bias,
            name: if name.is_null() {
                &[]
            } else {
                // SAFETY: the loader keeps the name, with its terminator, as long as the object.
                unsafe { CStr::from_ptr(name) }.to_bytes()
            },
            headers,
            own_index: None,
        })
    }

    /// The GNU build id, or nothing if the object has none.
    pub fn build_id(&self) -> &[u8] {
        self.note(b"GNU\0", NT_GNU_BUILD_ID).unwrap_or_default()
    }

    /// The payload of a note.
    pub fn note(&self, owner: &[u8], kind: u32) -> Option<&[u8]> {
        self.headers_of(PT_NOTE).find_map(|header| {
            let notes = self.bytes_from(self.address_of(header))?;
            let alignment = if header.p_align == 8 { 8 } else { 4 };
            find_note(
                notes.get(..header.p_filesz as usize)?,
                alignment,
                owner,
                kind,
            )
        })
    }

    /// The page-aligned range that the first `PT_LOAD` maps from the file. That is its name in
    /// `/proc/self/map_files`, unless the kernel has since merged or split the mapping.
    pub fn first_mapping(&self) -> (u64, u64) {
        let end = self.headers_of(PT_LOAD).next().map_or(self.end, |load| {
            self.address_of(load).wrapping_add(load.p_filesz)
        });
        (self.start, end.next_multiple_of(page_size() as u64))
    }

    /// Its dynamic symbols.
    pub fn exports(&self) -> Option<Exports> {
        let dynamic = self.address_of(self.headers_of(PT_DYNAMIC).next()?);
        // SAFETY: both are this object's, and the result is used only while `self` is valid.
        Some(unsafe { Exports::new(self.bias as usize, dynamic as *const c_void) })
    }

    /// The bytes from `.eh_frame_hdr` on.
    pub(crate) fn unwind_index(&self) -> Option<&'static [u8]> {
        (self.own_index)
            .or_else(|| self.bytes_from(self.address_of(self.headers_of(PT_GNU_EH_FRAME).next()?)))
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

    /// Its segments of code that can be read and not written.
    pub fn code(&self) -> impl Iterator<Item = &'static [u8]> {
        self.segments(PF_R | PF_X)
    }

    /// What its writable segments have from the file.
    pub fn data(&self) -> impl DoubleEndedIterator<Item = &'static [u8]> {
        self.segments(PF_R | PF_W)
    }

    fn segments(&self, flags: u32) -> impl DoubleEndedIterator<Item = &'static [u8]> {
        let segments = self
            .headers_of(PT_LOAD)
            .filter(move |load| load.p_flags == flags);
        segments.filter_map(|load| {
            self.bytes_from(self.address_of(load))?
                .get(..load.p_filesz as usize)
        })
    }

    /// The bytes from `address` to the end of the readable segment that holds it.
    pub fn bytes_from(&self, address: u64) -> Option<&'static [u8]> {
        let length = self.rest_of_segment(address, PF_R)?;
        // SAFETY: the loader mapped this range as readable.
        Some(unsafe { slice::from_raw_parts(address as *const u8, length as usize) })
    }

    /// Whether `address` is in the entry code of the program or of the dynamic loader, which runs the
    /// libraries' constructors. Either is an outermost frame, and may have no unwind table to say so.
    pub(crate) fn is_entry_code(&self, address: u64) -> bool {
        const PROGRAM_ENTRY_BYTES: u64 = 64;
        // SAFETY: the kernel always supplies both, so `errno` is left alone.
        let [loader, program] =
            [libc::AT_BASE, libc::AT_ENTRY].map(|it| unsafe { libc::getauxval(it) });
        if self.start != loader {
            return address.wrapping_sub(program) < PROGRAM_ENTRY_BYTES;
        }
        // SAFETY: AT_BASE is the address of the loader's ELF header.
        let entry = unsafe { (*(self.start as *const Elf64_Ehdr)).e_entry };
        address.wrapping_sub(self.bias.wrapping_add(entry)) < LOADER_ENTRY_BYTES
    }

    fn headers_of(&self, kind: u32) -> impl DoubleEndedIterator<Item = &Elf64_Phdr> {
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

fn find_note<'a>(
    mut notes: &'a [u8],
    alignment: usize,
    owner: &[u8],
    kind: u32,
) -> Option<&'a [u8]> {
    const HEADER_BYTES: usize = 12;
    loop {
        let word = |offset: usize| Some(u32::from_ne_bytes(*notes.get(offset..)?.first_chunk()?));
        let name_end = HEADER_BYTES + word(0)? as usize;
        let value_start = name_end.next_multiple_of(alignment);
        let value_end = value_start + word(4)? as usize;
        if word(8)? == kind && notes.get(HEADER_BYTES..name_end)? == owner {
            return notes.get(value_start..value_end);
        }
        notes = notes.get(value_end.next_multiple_of(alignment)..)?;
    }
}

/// The first loaded module that `is_wanted`, which is called with the loader's lock held.
pub fn first_module_where(is_wanted: &dyn Fn(&LoadedModule) -> bool) -> Option<LoadedModule> {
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
