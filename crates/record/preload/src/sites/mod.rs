//! Seeing the system calls that pass no interposer, by rewriting their sites as objects are loaded.
//!
//! Those are libc's own, those of code that reaches libc by another way than the global scope, and
//! inline ones. A site that is left alone costs only its calls, which the kernel's counts then show.

mod calls;
mod cancellable;
mod objects;
pub mod originals;
mod search;
pub mod stubs;
mod wanted;

use core::cell::Cell;

use wakeline_recorder::{active, allows_optional_calls, sys};
use wakeline_unwind::{LoadedModule, find_module, first_module_where, valgrind};

use crate::link::{LinkMap, locked};
use objects::{Arrival, rewrite};
pub use wanted::{NUMBERS, Wanted, may_hide_ring, stop};

fn may_rewrite() -> bool {
    // Valgrind would go on running its translation of the old code.
    let may = active() && allows_optional_calls() && !valgrind::is_running();
    if !may {
        wanted::note_left_alone();
    }
    may
}

fn rewrite_listed(indexes: impl core::ops::RangeBounds<usize>, arrival: Arrival) {
    let pass = |is_libc: bool| {
        let next = Cell::new(0);
        first_module_where(&|module| {
            if indexes.contains(&next.replace(next.get() + 1)) && search::is_libc(module) == is_libc
            {
                rewrite(module, arrival);
            }
            false
        });
    };
    if may_rewrite() {
        // How libc was built decides the others' entry point.
        sys::without_signals(|| [true, false].into_iter().for_each(pass));
    }
}

/// To be called under the loader's lock, once, with the number of objects that the program started with.
pub fn rewrite_initial(count: usize) {
    crate::files::watch_threads();
    wanted::WANTED.set(crate::calls::syscall::is_wanted);
    rewrite_listed(..count, Arrival::Initial);
}

/// To be called under the loader's lock when the objects after the first `known` may be new.
pub fn rewrite_later(known: usize) {
    rewrite_listed(known.., Arrival::Opened);
}

/// To be called with the result of `dlmopen`.
///
/// # Safety
///
/// The handle is null or open.
#[inline(never)]
pub unsafe fn rewrite_namespace(handle: *const LinkMap) {
    // SAFETY: the caller's promise, and a handle is a link map.
    if let Some(object) = unsafe { handle.as_ref() }.filter(|_| may_rewrite()) {
        // The main program's namespace is dealt with already.
        let is_new = |module: &LoadedModule| {
            first_module_where(&|other| other.start == module.start).is_none()
        };
        let modules = || {
            object
                .namespace()
                .filter_map(|address| find_module(address as u64))
                .filter(is_new)
        };
        locked(&mut |_| {
            sys::without_signals(|| modules().for_each(|it| rewrite(&it, Arrival::InNamespace)))
        });
    }
}
