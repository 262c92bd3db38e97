//! Finding the loaded ELF object that holds an address.

use core::ffi::{c_char, c_int, c_void};
use core::mem::{self, MaybeUninit};
use core::sync::atomic::{AtomicPtr, Ordering};
use core::{ptr, slice};

use libc::{Elf64_Ehdr, Elf64_Phdr, PT_DYNAMIC};

use super::list;
use super::loaded::{LoadedModule, first_module_where};
use crate::pages::page_size;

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

/// Switches to glibc's lock-free `_dl_find_object`, if it has one. Not for a signal handler.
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
}

/// The module that holds `address`, if the loader knows one. The vdso counts as a module.
pub fn find_module(address: u64) -> Option<LoadedModule> {
    match find_object() {
        Some(find) => describe(&call(find, address)?).or_else(|| search_with_lock(address)),
        None => list::find(address).or_else(|| search_with_lock(address)),
    }
}

/// Whether a module holds `address`; false also when finding out would take a lock.
pub(crate) fn is_known_loaded(address: u64) -> bool {
    find_object().is_some_and(|find| call(find, address).is_some())
}

/// Lists the modules, if glibc cannot find them without a lock. A caller that does so must do it
/// again after each `dlopen`, and call [`forget_unloaded`](list::forget_unloaded) after each `dlclose`.
pub fn list_modules() {
    if find_object().is_none() {
        list::refresh();
    }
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
    let page = page_size() as u64;
    if found.map_start == 0 || !found.map_start.is_multiple_of(page) {
        return None;
    }
    // SAFETY: the object's first page is mapped, and any bytes are a valid header.
    let elf = unsafe { &*(found.map_start as *const Elf64_Ehdr) };
    let count = usize::from(elf.e_phnum);
    let end = elf
        .e_phoff
        .checked_add((count * size_of::<Elf64_Phdr>()) as u64)?;
    if !elf.e_ident.starts_with(b"\x7fELF") || end > page || !elf.e_phoff.is_multiple_of(8) {
        return None;
    }
    // SAFETY: the headers are aligned and within that same page.
    Some(unsafe { slice::from_raw_parts((found.map_start + elf.e_phoff) as *const _, count) })
}

fn search_with_lock(address: u64) -> Option<LoadedModule> {
    list::may_lock().then(|| first_module_where(&|module| module.holds(address)))?
}
