//! Keeping children traced when a program gives them an environment of its own making.
//!
//! The missing variables are added on the way into the child, and the child's copy of this library
//! takes them out again, so that `env -i env` still prints nothing.

use core::ffi::c_char;

use wakeline_recorder::initial::{INJECTED_VARIABLE, Strings, strings, value_of, variable};
use wakeline_recorder::sys;
use wakeline_spool_format::SESSION_VARIABLE;

use super::withdrawal::{can_be_loaded, withdraw_from_environ, without_tracing};
use super::workspace::{Appender, with_copy, with_workspace};
use super::{PRELOAD, current_environment};
use crate::link::own_path;

/// What the loader will preload. Of several entries it takes the last.
///
/// # Safety
///
/// As for [`strings`].
unsafe fn preloads<'a>(environment: Strings) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    let entries = unsafe { strings(environment) };
    entries.filter_map(|entry| value_of(entry, PRELOAD)).last()
}

/// Whether a program with this environment would preload this very library, and not that of a nested run.
///
/// # Safety
///
/// As for [`strings`].
pub unsafe fn is_ours(environment: Strings) -> bool {
    // SAFETY: the caller's promise.
    let libraries = unsafe { preloads(environment) }.unwrap_or_default();
    libraries
        .split(|byte| b": ".contains(byte))
        .any(|library| library == own_path())
}

/// Whether a program with this environment is traced, by this run or by one nested in it.
///
/// # Safety
///
/// As for [`strings`].
unsafe fn is_traced(environment: Strings) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        variable(environment, SESSION_VARIABLE)
            .is_some_and(|session| session != wakeline_recorder::session() || is_ours(environment))
    }
}

/// Runs `start` with `environment`, or with a copy that has what tracing needs.
///
/// # Safety
///
/// As for [`strings`].
pub unsafe fn with_tracing<T>(environment: Strings, start: impl FnOnce(Strings) -> T) -> T {
    if !can_be_loaded() {
        // SAFETY: the caller's promise.
        return unsafe { without_tracing(environment, start) };
    }
    // SAFETY: the caller's promise.
    if unsafe { is_traced(environment) } {
        return start(environment);
    }
    // SAFETY: the caller's promise.
    let (entries, old) = (
        move || unsafe { strings(environment) },
        move || unsafe { preloads(environment) },
    );
    let table_bytes = move || (entries().count() + 3) * size_of::<usize>();
    let bytes = sys::without_signals(move || {
        let parts = added_entries(old());
        table_bytes()
            + parts
                .as_flattened()
                .iter()
                .map(|part| part.len())
                .sum::<usize>()
    });
    let copy = move |memory: &mut [u8]| {
        let (table, text) = memory.split_at_mut(table_bytes());
        let (mut table, mut text, old) = (Appender(table), Appender(text), old());
        let [preload, injected] = added_entries(old).map(|parts| {
            let address = text.here();
            parts.iter().for_each(|part| _ = text.push(part));
            address
        });
        // Entries keep their order, so that the child can restore it exactly.
        for entry in entries() {
            let replaced = value_of(entry, PRELOAD).map(<[u8]>::as_ptr) == old.map(<[u8]>::as_ptr);
            let address = if old.is_some() && replaced {
                preload
            } else {
                entry.as_ptr() as usize
            };
            table.push(&address.to_ne_bytes());
        }
        if old.is_none() {
            table.push(&preload.to_ne_bytes());
        }
        table.push(&injected.to_ne_bytes());
    };
    with_copy(environment, bytes, copy, start)
}

/// The parts of the two entries that tracing needs, given what is preloaded already.
fn added_entries(old: Option<&[u8]>) -> [[&[u8]; 6]; 2] {
    let (separator, old) = old.map_or((&b""[..], &b""[..]), |old| (b":", old));
    let session = wakeline_recorder::session();
    [
        [PRELOAD.as_bytes(), b"=", own_path(), separator, old, b"\0"],
        [INJECTED_VARIABLE.as_bytes(), b"=", session, b"", b"", b"\0"],
    ]
}

/// Runs `start` with a shell command, or with one that first restores what tracing needs.
/// `system` and `popen` pass on `environ`, which other threads may be reading.
pub fn with_traced_command<T>(command: *const c_char, start: impl FnOnce(*const c_char) -> T) -> T {
    if !can_be_loaded() {
        withdraw_from_environ();
        return start(command);
    }
    // SAFETY: `environ` is a valid array, as the real function also requires.
    let (traced, old) = unsafe {
        (
            is_traced(current_environment()),
            preloads(current_environment()),
        )
    };
    // SAFETY: it is an argument of the call in progress.
    let text = unsafe { crate::memory::string(command, usize::MAX) };
    let Some(text) = text.filter(|_| !traced && wakeline_recorder::active()) else {
        return start(command);
    };
    let separator = if old.is_some() { b":".as_slice() } else { b"" };
    let quoted = [
        own_path(),
        separator,
        old.unwrap_or_default(),
        wakeline_recorder::session(),
        text,
    ];
    let bytes = 128 + quoted.iter().map(|part| 4 * part.len() + 2).sum::<usize>();
    with_workspace(bytes, |memory| {
        let Some(memory) = memory else {
            return start(command);
        };
        let mut out = Appender(memory);
        let wrapped = out.here() as *const c_char;
        let [library, separator, old, session, text] = quoted;
        out.push(b"export ").push(PRELOAD.as_bytes()).push(b"=");
        quote(&mut out, &[library, separator, old]);
        out.push(b" ").push(INJECTED_VARIABLE.as_bytes()).push(b"=");
        quote(&mut out, &[session]);
        out.push(b"; exec /bin/sh -c -- ");
        quote(&mut out, &[text]);
        out.push(b" sh");
        start(wrapped)
    })
}

fn quote(out: &mut Appender, parts: &[&[u8]]) {
    out.push(b"'");
    for byte in parts.iter().copied().flatten() {
        out.push(if *byte == b'\'' {
            br"'\''"
        } else {
            core::slice::from_ref(byte)
        });
    }
    out.push(b"'");
}

/// Undoes [`with_tracing`] in the new program, before its `main` can see it.
pub fn hide_injection() {
    let environment = current_environment();
    // SAFETY: `environ` is a valid array.
    if unsafe { variable(environment, INJECTED_VARIABLE) }.is_none() {
        return;
    }
    // An earlier constructor may have made libc copy the array; `main` is given that copy too.
    let table = environment.cast_mut();
    let (mut kept, mut seen) = (0, 0);
    // SAFETY: the array and its strings are writable, and no other thread exists yet. Each entry is
    // read before its place is overwritten.
    unsafe {
        while !(*table.add(seen)).is_null() {
            let entry = *table.add(seen);
            seen += 1;
            if restore(entry.cast_mut()) {
                *table.add(kept) = entry;
                kept += 1;
            }
        }
        (kept..seen).for_each(|index| *table.add(index) = core::ptr::null());
    }
}

/// Takes this library out of an entry, and says whether anything of the program's is left.
///
/// # Safety
///
/// `entry` is a C string, and is writable if the kernel put it there.
unsafe fn restore(entry: *mut c_char) -> bool {
    // SAFETY: the caller's promise.
    let text = unsafe { core::ffi::CStr::from_ptr(entry) }.to_bytes();
    match value_of(text, PRELOAD).and_then(|value| value.strip_prefix(own_path())) {
        Some([]) => false,
        Some([b':', old @ ..]) => {
            let (value, length) = (PRELOAD.len() + 1, text.len());
            let old = length - old.len()..length;
            // SAFETY: the caller's promise; `text` is not used again.
            let text = unsafe { core::slice::from_raw_parts_mut(entry.cast::<u8>(), length) };
            text.copy_within(old.clone(), value);
            text[value + old.len()..].fill(0);
            true
        }
        _ => value_of(text, INJECTED_VARIABLE).is_none(),
    }
}

/// To be called with the text of a `wordexp`, whose shell gets the environment as it is.
pub fn before_substitution(text: *const c_char) {
    // SAFETY: it is an argument of the call in progress.
    let text = unsafe { crate::memory::string(text, usize::MAX) }.unwrap_or_default();
    let is_command = |[dollar, open, next]: &[u8; 3]| [*dollar, *open] == *b"$(" && *next != b'(';
    let runs_command = text.contains(&b'`') || text.array_windows().any(is_command);
    // SAFETY: `environ` is a valid array, as the real function also requires.
    if runs_command && !unsafe { is_traced(current_environment()) } {
        wakeline_recorder::note(&wakeline_spool_format::ProcessEvent::Unseen(
            wakeline_spool_format::Unseen::Substitution,
        ));
    }
}
