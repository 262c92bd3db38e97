//! Putting entry points of this library in the place of HDF5's, netCDF's and PnetCDF's functions.
//!
//! None is exported, so a program without those libraries finds no new symbol. One process can hold
//! several copies of a library, as Python wheels each bring their own. So each copy's own symbol table
//! is made to point at entry points that stand for that copy alone, and the loader's rules of scope
//! decide which a caller gets. All of this runs under the loader's lock.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_spool_format::{ProcessEvent, Unseen};
use wakeline_unwind::{Exports, Symbol};

use super::elf::LinkMap;
use super::offers::{is_function, rebind};
use super::patch::while_writable;
use crate::arch::NUMBERED_ENTRY_BYTES;
use crate::libraries::{FAMILIES, Family, HOOKS, Hook, LIBRARIES, Library, MOST_HOOKS, dispatch};

fn numbered_entry(number: usize) -> usize {
    numbered_entries!(MOST_HOOKS, dispatch) + number * NUMBERED_ENTRY_BYTES
}

/// The hook whose entry point this is.
fn hook_at(address: usize) -> Option<&'static Hook> {
    HOOKS.get(address.wrapping_sub(numbered_entry(0)) / NUMBERED_ENTRY_BYTES)
}

/// Hooks the libraries among `objects`, which have just been loaded, or else `are_all` that there are.
pub fn hook_libraries<'a>(objects: impl Iterator<Item = &'a LinkMap> + Clone, are_all: bool) {
    let landmark = |exports: &Exports, family: &Family| exports.lookup(family.landmark, "");
    if are_all {
        LIBRARIES
            .iter()
            .for_each(|it| it.is_loaded.store(false, Relaxed));
        for exports in objects.clone().map(LinkMap::exports) {
            let hooks = FAMILIES
                .iter()
                .filter_map(|it| hook_at(landmark(&exports, it)?));
            hooks.for_each(|hook| hook.library().is_loaded.store(true, Relaxed));
        }
    }
    for object in objects.clone() {
        let exports = object.exports();
        for family in &FAMILIES {
            if landmark(&exports, family).is_some_and(|it| hook_at(it).is_none())
                && family.is_defined_by(&exports)
                && hook(family, object, objects.clone()).is_none()
            {
                wakeline_recorder::note(&ProcessEvent::Unseen(Unseen::Library));
            }
        }
    }
}

/// A library with room for `count` hooks: one that has been unloaded, or else a new one.
fn vacancy(count: usize) -> Option<(usize, &'static Library)> {
    static USED: AtomicUsize = AtomicUsize::new(0);
    let fits = |it: &Library| it.room.load(Relaxed) == 0 || it.room.load(Relaxed) >= count;
    let mut libraries = LIBRARIES.iter().enumerate();
    let (index, library) = libraries.find(|(_, it)| !it.is_loaded.load(Relaxed) && fits(it))?;
    if library.room.load(Relaxed) == 0 {
        let first = USED.load(Relaxed);
        HOOKS.get(first..first + count)?;
        USED.store(first + count, Relaxed);
        library.first_hook.store(first, Relaxed);
        library.room.store(count, Relaxed);
    }
    Some((index, library))
}

#[cold]
#[inline(never)]
fn hook<'a>(
    family: &Family,
    object: &LinkMap,
    users: impl Iterator<Item = &'a LinkMap>,
) -> Option<()> {
    let exports = object.exports();
    let symbols = exports.hashed().map(|it| it.0);
    let defined = symbols.filter(|it| it.entry().st_shndx != 0 && is_function(it));
    let functions = defined.filter_map(|it| Some((it, (family.classify)(it.name())?)));
    let place = |symbol: &Symbol| (&raw const symbol.entry().st_value).cast_mut();
    let (count, first, last) = (functions.clone()).fold((0, usize::MAX, 0), |all, (symbol, _)| {
        (
            all.0 + 1,
            all.1.min(place(&symbol).addr()),
            place(&symbol).addr(),
        )
    });
    let (index, library) = vacancy(count).filter(|_| count > 0)?;
    library.prepare(family, &exports);
    let redirect = || {
        for (number, (symbol, function)) in (library.first_hook.load(Relaxed)..).zip(functions) {
            HOOKS[number].set(index, function, symbol.address());
            let value = numbered_entry(number).wrapping_sub(object.bias);
            // SAFETY: the table is writable now. The loader adds the object's bias again, and so finds
            // an entry point that passes its arguments on.
            unsafe { place(&symbol).write_volatile(value as u64) };
        }
    };
    // SAFETY: these are entries of one table.
    unsafe { while_writable(first..last + size_of::<u64>(), redirect) }?;
    rebind(users, |symbol, target| {
        let entry = object
            .has_function(target)
            .then(|| exports.find(symbol.name(), &[]))??;
        (hook_at(entry.address())?.real() == target).then(|| entry.address())
    });
    Some(())
}
