//! Noticing that objects have been loaded or unloaded.
//!
//! `dlopen` cannot be wrapped, because it searches by its caller's run path. But the C start
//! files have every object call `__gmon_start__`, if anything defines that, before its
//! constructors. By then all the objects that were loaded with it are relocated.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::elf::{Locked, initial, locked};
use super::{hooks, offers, private};
use crate::calls::BYTES_PER_OBJECT;
use crate::kernel_counts::discount_reads;
use crate::mpi::message_files;

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn __gmon_start__() {
    look();
}

/// Deals with the objects that have been loaded since the last time.
pub fn look() {
    locked(&mut notice);
}

fn notice(list: &Locked) {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    static UNLOADS: AtomicU64 = AtomicU64::new(0);
    let earlier = LOADS.swap(list.loads, Relaxed);
    if earlier == list.loads {
        return;
    }
    if earlier == 0 {
        private::use_libc();
        crate::streams::install_hooks();
    }
    let has_unloaded = UNLOADS.swap(list.unloads, Relaxed) != list.unloads;
    let known = match has_unloaded {
        true => 0,
        false => (list.objects().count()).saturating_sub((list.loads - earlier) as usize),
    };
    for object in list.objects().skip(known) {
        let exports = object.exports();
        message_files::notice_object(&exports);
        wakeline_runtimes::notice_module(&exports);
    }
    hooks::hook_libraries(list.objects().skip(known), has_unloaded);
    if earlier == 0 {
        offers::withdraw_undefined();
        crate::sites::rewrite_initial(initial().count());
    }
    let later = list.objects().skip(known.max(initial().count()));
    // Even the first time there may be some, since a program can call `dlopen` before constructors.
    if earlier == 0 && later.clone().next().is_none() {
        return;
    }
    discount_reads((list.loads - earlier) * BYTES_PER_OBJECT);
    wakeline_unwind::list_modules();
    private::look_again();
    crate::sites::rewrite_later(known.max(initial().count()));
    if offers::redirect_definitions(later, has_unloaded) {
        wakeline_mpi_abi::Mpi::forget();
    }
}

interpose! {
    dlclose (handle: *mut c_void) -> c_int = |next| {
        wakeline_unwind::begin_unload();
        let result = next(handle);
        if wakeline_recorder::sys::allowed() {
            wakeline_unwind::forget_unloaded();
        }
        wakeline_unwind::end_unload();
        result
    };
}
