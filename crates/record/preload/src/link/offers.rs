//! Offering an interposer only where the program would have found the function itself.
//!
//! | The function is defined | Its interposer |
//! |---|---|
//! | By an object that the program started with | Stays exported |
//! | By none of those | Is hidden from the loader, and weak references to it become null |
//! | Later, by an object from `dlopen` | Takes the definition's place in that object's own symbol table |
//!
//! So the loader's own rules of scope decide every lookup, and nothing is added to a call. All of
//! this runs under the loader's lock.

use core::ptr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wakeline_unwind::{Exports, Symbol};

use super::elf::{LinkMap, from_own_object, initial};
use super::patch::{overwrite, while_writable};
use crate::arch::holds_address;

/// The function that each object calls as it is loaded; see `loads`.
pub const HOOK: &[u8] = b"__gmon_start__";

const STT_FUNC: u8 = 2;
const STB_WEAK: u8 = 2;

/// A reference that names no version is bound to the one with this index, even if that is old.
const FIRST_VERSION: u16 = 2;

/// More than this library has symbols. A test looks each of them up, so it fails past this.
const CAPACITY: usize = 1024;

/// A set of this library's symbols.
struct Set([AtomicUsize; CAPACITY / 64]);

impl Set {
    const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; _])
    }

    fn has(&self, symbol: &Symbol) -> bool {
        let word = self.0.get(symbol.index() / 64);
        word.is_some_and(|word| word.load(Relaxed) >> (symbol.index() % 64) & 1 != 0)
    }

    fn set(&self, symbol: &Symbol, is_in: bool) {
        if let Some(word) = self.0.get(symbol.index() / 64) {
            let bit = 1 << (symbol.index() % 64);
            let others = word.load(Relaxed) & !bit;
            word.store(if is_in { others | bit } else { others }, Relaxed);
        }
    }
}

static WITHDRAWN: Set = Set::new();

/// For each withdrawn symbol, the definition whose place it has taken, or 0.
static REPLACED: [AtomicUsize; CAPACITY] = [const { AtomicUsize::new(0) }; _];

fn own_exports() -> Option<Exports> {
    Some(from_own_object().next()?.exports())
}

/// Where the definition that an interposer hides is kept, if a later object brings one.
pub fn replaced(name: &str, version: &str) -> Option<&'static AtomicUsize> {
    let own = own_exports()?;
    REPLACED.get(own.find(name.as_bytes(), version.as_bytes())?.index())
}

pub fn is_function(symbol: &Symbol) -> bool {
    symbol.entry().st_info & 0xf == STT_FUNC
}

/// Visits the first definition in `objects` of each symbol in `wanted`, and takes it from that set.
/// `spoilt` is what has been done to those symbols' hashes.
fn find_definitions<'a>(
    (own, spoilt): (&Exports, u32),
    wanted: &Set,
    objects: impl Iterator<Item = &'a LinkMap>,
    mut visit: impl FnMut(&Symbol, &LinkMap, &Symbol),
) {
    let interposers = own.hashed();
    for object in objects {
        let exports = object.exports();
        for (interposer, hash) in interposers.clone() {
            // SAFETY: the word is in this library's own hash table.
            let hash = unsafe { *hash } ^ spoilt;
            if wanted.has(&interposer)
                && exports.may_define(hash)
                && let Some(definition) = exports.find(interposer.name(), interposer.version())
            {
                wanted.set(&interposer, false);
                visit(&interposer, object, &definition);
            }
        }
    }
}

/// Changes what the loader has bound: `change` is given each reference and its present target.
pub fn rebind<'a>(
    objects: impl Iterator<Item = &'a LinkMap>,
    change: impl Fn(&Symbol, usize) -> Option<usize>,
) {
    for object in objects {
        let exports = object.exports();
        for (symbol, _, place) in (exports.references()).filter(|it| holds_address(it.1)) {
            let place = place as *mut usize;
            // SAFETY: the loader stored an address there, and the new one has the same signature.
            unsafe {
                if let Some(target) = change(&symbol, place.read_unaligned()) {
                    overwrite(place, target);
                }
            }
        }
    }
}

/// To be called once, before the constructors of the initial objects.
pub fn withdraw_undefined() -> Option<()> {
    let own = own_exports()?;
    let hook = own.find(HOOK, &[])?;
    let interposers = own.hashed();
    for (symbol, _) in interposers.clone() {
        WITHDRAWN.set(
            &symbol,
            is_function(&symbol) && symbol.index() != hook.index(),
        );
    }
    // Linkers put the versions and the hashes side by side, in one segment.
    let ends = [interposers.clone().next()?, interposers.clone().last()?];
    let places = ends.iter().flat_map(|(symbol, hash)| {
        let version = symbol
            .version_entry()
            .map(|entry| &raw const *entry as usize);
        version.into_iter().chain([hash.addr()])
    });
    let tables = places.clone().min()?..places.max()? + size_of::<u32>();

    let set_version = |symbol: &Symbol, index: u16, is_old: bool| {
        if let Some(entry) = symbol.version_entry().map(ptr::from_ref) {
            let index = index | (u16::from(is_old) * Symbol::OLD_VERSION);
            // SAFETY: the table is writable now, and the loader knows this index.
            unsafe { entry.cast_mut().write_volatile(index) };
        }
    };
    // `dlsym` passes over an old version, which only the programs that were linked with it get.
    let withdraw = || {
        set_version(&hook, FIRST_VERSION, true);
        let after_own = from_own_object().skip(1);
        find_definitions((&own, 0), &WITHDRAWN, after_own, |interposer, _, real| {
            if interposer.is_old_version() != real.is_old_version()
                && let Some((index, _)) = own.versions().find(|it| it.1 == real.version())
            {
                set_version(interposer, index, real.is_old_version());
            }
        });
        for (_, hash) in interposers.filter(|(symbol, _)| WITHDRAWN.has(symbol)) {
            // SAFETY: the table is writable now, and keeps its structure.
            unsafe { *hash.cast_mut() ^= Exports::SPOILT };
        }
    };
    // SAFETY: both tables are mapped.
    if unsafe { while_writable(tables, withdraw) }.is_none() {
        own.hashed().for_each(|it| WITHDRAWN.set(&it.0, false));
    }

    rebind(initial(), |symbol, target| {
        let is_meant = |own: &Symbol| own.address() == target && WITHDRAWN.has(own);
        let is_weak = symbol.entry().st_info >> 4 == STB_WEAK && symbol.entry().st_shndx == 0;
        (is_weak && target != 0 && own.find_where(symbol.name(), is_meant).is_some()).then_some(0)
    });

    // A program built for `gprof` has a hook of its own, which it has been bound to already.
    let program = initial().next()?;
    redirect(program, &program.exports().find(HOOK, &[])?, &hook)
}

fn redirect(object: &LinkMap, definition: &Symbol, interposer: &Symbol) -> Option<()> {
    let value = interposer.address().wrapping_sub(object.bias) as u64;
    // SAFETY: the loader adds the object's bias again, and so finds a function of the same signature.
    unsafe { overwrite((&raw const definition.entry().st_value).cast_mut(), value) }
}

/// Has the withdrawn interposers replace their first definitions in `objects`, which are those that
/// `dlopen` has just added, or else `are_all` that it has added. Says whether anything changed.
pub fn redirect_definitions<'a>(
    objects: impl Iterator<Item = &'a LinkMap> + Clone,
    are_all: bool,
) -> bool {
    let Some(own) = own_exports() else {
        return false;
    };
    let withdrawn = || (own.hashed().map(|it| it.0)).filter(|symbol| WITHDRAWN.has(symbol));
    let replaced = |symbol: &Symbol| &REPLACED[symbol.index() % CAPACITY];
    let (undefined, mut has_changed) = (Set::new(), false);
    for symbol in withdrawn() {
        undefined.set(&symbol, are_all || replaced(&symbol).load(Relaxed) == 0);
    }
    let replace = |interposer: &Symbol, object: &LinkMap, real: &Symbol| {
        if real.address() != interposer.address() && is_function(real) {
            replaced(interposer).store(real.address(), Release);
            redirect(object, real, interposer);
            has_changed = true;
        }
    };
    find_definitions(
        (&own, Exports::SPOILT),
        &undefined,
        objects.clone(),
        replace,
    );
    if has_changed {
        rebind(objects, |symbol, target| {
            let is_meant = |own: &Symbol| target != 0 && replaced(own).load(Acquire) == target;
            Some(own.find_where(symbol.name(), is_meant)?.address())
        });
    }
    for symbol in withdrawn().filter(|symbol| are_all && undefined.has(symbol)) {
        has_changed |= replaced(&symbol).swap(0, Release) != 0;
    }
    has_changed
}
