//! Doing the loader's work on this library, and standing in for the little that it imports.

use core::cell::Cell;
use core::ffi::{CStr, c_int, c_void};
use core::slice;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicUsize, compiler_fence};

use libc::{Elf64_Ehdr, Elf64_Phdr};
use wakeline_arch::{RELATIVE_RELOCATION, THREAD_OFFSET_RELOCATION};
use wakeline_recorder::sys;
use wakeline_unwind::Exports;

use crate::arch::holds_address;
use crate::link::{overwrite, set_own_name};

/// A place, a symbol and a type, and a number to add.
type Relocation = [usize; 3];

static STACK: AtomicUsize = AtomicUsize::new(0);
static ENVIRONMENT: AtomicUsize = AtomicUsize::new(0);
static AUXILIARY: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; _];
/// What every other import is: an empty list of objects, and no streams. No function among them is called.
static NOTHING: [AtomicUsize; 8] = [const { AtomicUsize::new(0) }; _];

wakeline_recorder::zeroed_thread_local! {
    fn errno() -> Cell<c_int> = unsafe "wakeline_errno"
}

extern "C" fn errno_location() -> *mut c_int {
    errno().as_ptr()
}

extern "C" fn auxiliary_value(kind: usize) -> usize {
    AUXILIARY.get(kind).map_or(0, |value| value.load(Relaxed))
}

/// # Safety
///
/// Those are the library's own start and dynamic section.
#[inline(always)]
unsafe fn relocations(base: usize, mut entry: *const [usize; 2]) -> &'static [Relocation] {
    const DT_RELA: usize = 7;
    const DT_RELASZ: usize = 8;
    let (mut start, mut bytes) = (0, 0);
    // SAFETY: the caller's promise. The section ends with a zero tag, and a loader may have added the base.
    unsafe {
        while let [tag @ (1..), value] = *entry {
            start = if tag == DT_RELA { value } else { start };
            bytes = if tag == DT_RELASZ { value } else { bytes };
            entry = entry.add(1);
        }
        let start = if start < base { base + start } else { start };
        slice::from_raw_parts(start as *const Relocation, bytes / size_of::<Relocation>())
    }
}

/// Sets the library's pointers to itself, and has its thread-local variables looked up.
///
/// # Safety
///
/// As for [`relocations`], and no loader has done so.
pub unsafe extern "C" fn relocate(base: usize, dynamic_section: *const [usize; 2]) {
    // SAFETY: the caller's promise, and all the library's data is writable.
    unsafe {
        for &[place, kind, addend] in relocations(base, dynamic_section) {
            let place = (base + place) as *mut usize;
            match kind as u32 {
                RELATIVE_RELOCATION => place.write_volatile(base + addend),
                THREAD_OFFSET_RELOCATION => place.write_volatile(addend),
                _ => {}
            }
        }
    }
}

pub fn own_headers() -> &'static [Elf64_Phdr] {
    // SAFETY: that is the library's own start.
    unsafe { headers_at(own_start()) }
}

/// # Safety
///
/// An object that stays loaded starts there, with its program headers.
pub unsafe fn headers_at(start: usize) -> &'static [Elf64_Phdr] {
    // SAFETY: the caller's promise.
    unsafe {
        let file = &*(start as *const Elf64_Ehdr);
        slice::from_raw_parts(
            (start + file.e_phoff as usize) as *const _,
            file.e_phnum.into(),
        )
    }
}

/// Unlike the library's end, this is known before any import is bound.
fn own_start() -> usize {
    unsafe extern "C" {
        static __ehdr_start: u8;
    }
    (&raw const __ehdr_start).addr()
}

fn own_dynamic_section() -> *const c_void {
    unsafe extern "C" {
        static _DYNAMIC: c_void;
    }
    &raw const _DYNAMIC
}

/// Gives each import that `choose` has an address for that address.
fn bind(choose: impl Fn(&[u8]) -> Option<usize>) -> Option<()> {
    // SAFETY: the section is this library's, and each stand-in serves as what it replaces.
    unsafe {
        let exports = Exports::new(own_start(), own_dynamic_section());
        for (symbol, _, place) in exports.references().filter(|it| holds_address(it.1)) {
            if let Some(address) = choose(symbol.name()) {
                overwrite(place as *mut usize, address)?;
            }
        }
    }
    Some(())
}

/// The auxiliary vector that follows the environment at `entry`, with its end mark.
///
/// # Safety
///
/// `entry` is in the environment on the initial stack.
unsafe fn auxiliary_vector(mut entry: *mut usize) -> &'static [[usize; 2]] {
    // SAFETY: the caller's promise.
    unsafe {
        while *entry != 0 {
            entry = entry.add(1);
        }
        let first = entry.add(1).cast::<[usize; 2]>();
        slice::from_raw_parts(
            first,
            (0..)
                .take_while(|index| (*first.add(*index))[0] != 0)
                .count()
                + 1,
        )
    }
}

/// Binds the library's imports in a program that has no libc to share.
///
/// # Safety
///
/// `stack` is as the kernel made it.
pub unsafe fn stand_in(stack: *mut usize) {
    // SAFETY: the caller's promise: the count of arguments, those, a null pointer and the environment.
    let environment = unsafe { stack.add(*stack + 2) };
    STACK.store(stack.addr(), Relaxed);
    ENVIRONMENT.store(environment.addr(), Relaxed);
    // SAFETY: as above.
    for [kind, value] in unsafe { auxiliary_vector(environment) } {
        AUXILIARY.get(*kind).inspect(|it| it.store(*value, Relaxed));
    }
    // SAFETY: that is where the path was left, for good.
    set_own_name(unsafe {
        CStr::from_ptr((own_start() - wakeline_loader::PATH_OFFSET) as *const _)
    });
    bind(|name| {
        Some(match name {
            b"__errno_location" => errno_location as *const () as usize,
            b"__libc_stack_end" => STACK.as_ptr().addr(),
            b"environ" => ENVIRONMENT.as_ptr().addr(),
            b"getauxval" => auxiliary_value as *const () as usize,
            _ => NOTHING.as_ptr().addr(),
        })
    });
    compiler_fence(SeqCst);
}

/// Runs something that may shorten the environment. The program seeks the auxiliary vector at its end.
///
/// # Safety
///
/// The program has not started, and [`stand_in`] has been called.
pub unsafe fn with_environment(shorten: fn()) {
    let environment = ENVIRONMENT.load(Relaxed) as *mut usize;
    // SAFETY: the caller's promise. The vector moves towards the stack's start, over null pointers.
    unsafe {
        let vector = auxiliary_vector(environment);
        let (from, count) = (vector.as_ptr(), vector.len());
        shorten();
        let end = (0..)
            .take_while(|index| *environment.add(*index) != 0)
            .count();
        environment
            .add(end + 1)
            .cast::<[usize; 2]>()
            .copy_from(from, count);
    }
}

/// The words that hold the offsets of thread-local variables, each with its offset among those.
fn thread_offsets() -> impl Iterator<Item = (*mut usize, usize)> {
    let base = own_start();
    // SAFETY: both are this library's.
    let all = unsafe { relocations(base, own_dynamic_section().cast()) }.iter();
    let all = all.filter(|it| it[1] as u32 == THREAD_OFFSET_RELOCATION);
    all.map(move |[place, _, offset]| ((base + place) as *mut usize, *offset))
}

/// How far from the thread pointer the loader has put the library's variables.
pub fn thread_offset() -> Option<isize> {
    let (place, offset) = thread_offsets().next()?;
    // SAFETY: the word is this library's.
    Some(unsafe { place.read() }.wrapping_sub(offset) as isize)
}

/// Has the thread-local variables of a library that was preloaded looked up from now on.
pub fn list_thread_storage() -> Option<()> {
    sys::without_signals(|| {
        // SAFETY: a thread that is not listed finds its variables where they were.
        thread_offsets().try_for_each(|(place, offset)| unsafe { overwrite(place, offset) })?;
        bind(|name| (name == b"__errno_location").then_some(errno_location as *const () as usize))
    })
}
