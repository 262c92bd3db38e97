//! Keeping this library out of programs that it would harm: those started in a sandbox, and those
//! whose loader cannot read it, as after `chroot`, and would say so on standard error.

use core::ffi::c_char;
use core::sync::atomic::{AtomicUsize, Ordering};

use wakeline_recorder::initial::{Strings, strings, value_of};
use wakeline_recorder::sys;

use super::workspace::{Appender, with_copy};
use super::{PRELOAD, current_environment};
use crate::link::own_path;

/// Whether a program that is started now should load this library.
pub fn can_be_loaded() -> bool {
    let arguments = wakeline_arch::path_arguments(own_path().as_ptr(), [libc::R_OK as usize, 0]);
    // SAFETY: the loader's names are terminated.
    unsafe { sys::call(wakeline_arch::SYS_ACCESS, arguments) }.is_ok()
}

fn libraries(entry: &[u8]) -> impl Iterator<Item = &[u8]> {
    let list = value_of(entry, PRELOAD).unwrap_or_default();
    list.split(|byte| b": ".contains(byte))
}

fn names_this_library(entry: &[u8]) -> bool {
    libraries(entry).any(|library| library == own_path())
}

/// Appends `entry` without this library, which makes it shorter, and gives its address.
fn rewrite(entry: &[u8], out: &mut Appender) -> usize {
    let address = out.here();
    out.push(PRELOAD.as_bytes()).push(b"=");
    let others = libraries(entry).filter(|library| *library != own_path());
    for (index, library) in others.enumerate() {
        out.push(&b":"[..index.min(1)]).push(library);
    }
    out.push(b"\0");
    address
}

/// Runs `start` with `environment`, or with a copy that does not preload this library.
///
/// # Safety
///
/// As for [`strings`].
#[inline(never)]
pub unsafe fn without_tracing<T>(environment: Strings, start: impl FnOnce(Strings) -> T) -> T {
    // SAFETY: the caller's promise.
    let entries = move || unsafe { strings(environment) };
    let table_bytes = move || (entries().count() + 1) * size_of::<usize>();
    let text_bytes: usize = sys::without_signals(move || {
        let changed = entries().filter(|entry| names_this_library(entry));
        changed.map(<[u8]>::len).sum()
    });
    if text_bytes == 0 {
        return start(environment);
    }
    let copy = move |memory: &mut [u8]| {
        let (table, text) = memory.split_at_mut(table_bytes());
        let (mut table, mut text) = (Appender(table), Appender(text));
        for entry in entries() {
            let address = match names_this_library(entry) {
                true => rewrite(entry, &mut text),
                false => entry.as_ptr() as usize,
            };
            table.push(&address.to_ne_bytes());
        }
    };
    with_copy(environment, table_bytes() + text_bytes, copy, start)
}

/// The same for the program's own environment, which `system` and `popen` pass on.
pub fn withdraw_from_environ() {
    let table = current_environment();
    // SAFETY: `environ` is a valid array.
    for (index, entry) in unsafe { strings(table) }.enumerate() {
        if names_this_library(entry)
            && let Some(memory) = sys::map_zeroed(entry.len())
        {
            // SAFETY: the mapping is new and is never removed. The array is writable, as `setenv`
            // also requires, and other threads find either the old entry or the new one.
            unsafe {
                let text = core::slice::from_raw_parts_mut(memory.as_ptr(), entry.len());
                let place: *mut *const c_char = table.add(index).cast_mut();
                let rewritten = rewrite(entry, &mut Appender(text));
                AtomicUsize::from_ptr(place.cast()).store(rewritten, Ordering::Release);
            }
        }
    }
}
