//! Rewriting the sites of one object. All of this runs under the loader's lock.

use core::cell::LazyCell;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use wakeline_arch::sites::{self, JUMP_BYTES, STUB_BYTES, Site};
use wakeline_hash::mix;
use wakeline_recorder::{in_call_offset, sys};
use wakeline_unwind::LoadedModule;

use super::search::{MOST_SITES, identify, is_libc, with_sites};
use super::wanted::note_left_alone;
use super::{calls, cancellable, stubs};
use crate::arch::can_keep_wide_vectors;
use crate::calls::syscall;
use crate::files::has_one_thread;
use crate::keyed::Keyed;
use crate::link::{HOOK, use_plain_string_functions};

/// libc's `syscall` only moves its arguments, and so has its instruction this near its start.
const SYSCALL_FUNCTION_BYTES: usize = 64;

/// How an object came to be loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Initial,
    /// By `dlopen`. It may have been seen before.
    Opened,
    /// By `dlmopen`. The same holds, and its constructors have run.
    InNamespace,
}

/// What was done to an object that can be unloaded. Its stubs serve again if it comes back to the same place.
struct Rewritten {
    stubs: AtomicUsize,
    /// Where one of its jumps is, or 0, and what that was written as.
    place: AtomicUsize,
    jump: AtomicUsize,
}

// SAFETY: zero bytes are valid atomics.
static REWRITTEN: Keyed<Rewritten> = unsafe { Keyed::zeroed() };

fn jump_at(code: &[u8], place: usize) -> Option<usize> {
    let bytes = code
        .get(place.checked_sub(code.as_ptr().addr())?..)?
        .get(..JUMP_BYTES)?;
    Some(
        bytes
            .iter()
            .fold(0, |word, byte| word << 8 | usize::from(*byte)),
    )
}

pub fn rewrite(module: &LoadedModule, arrival: Arrival) {
    // The kernel's own object has a name but no path.
    if module.name.is_empty() || module.name.contains(&b'/') {
        module
            .code()
            .for_each(|code| rewrite_code(module, code, arrival));
    }
}

fn rewrite_code(module: &LoadedModule, code: &[u8], arrival: Arrival) {
    let Some(identity) = identify(module, code) else {
        return note_left_alone();
    };
    if is_libc(module) {
        cancellable::install(module, code, identity, || is_idle(module, arrival));
    }
    let key = mix(identity, module.start) as usize | 1;
    let earlier = REWRITTEN.find(key).next();
    // Only a fresh copy lacks the jump.
    if earlier.is_some_and(|it| {
        jump_at(code, it.place.load(Relaxed)).is_none_or(|jump| jump == it.jump.load(Relaxed))
    }) {
        return;
    }
    let install = |sites: &[u64]| {
        let record = match arrival {
            Arrival::Initial => None,
            _ => Some(earlier.or_else(|| REWRITTEN.insert(key))?),
        };
        let stubs = earlier.map(|it| it.stubs.load(Relaxed));
        let (stubs, place) = install(module, code, sites, stubs, arrival)?;
        if let Some(record) = record {
            record.stubs.store(stubs, Relaxed);
            record.jump.store(jump_at(code, place)?, Relaxed);
            record.place.store(place, Relaxed);
        }
        Some(())
    };
    with_sites(module, code, identity, &|sites| {
        install(sites).unwrap_or_else(note_left_alone)
    });
}

/// Writes the stubs, unless they exist, and then the jumps. Gives the address of the stubs and of one jump.
#[inline(never)]
fn install(
    module: &LoadedModule,
    code: &[u8],
    list: &[u64],
    existing: Option<usize>,
    arrival: Arrival,
) -> Option<(usize, usize)> {
    let (address, is_libc) = (code.as_ptr().addr(), is_libc(module));
    let sites = list.iter().copied().map(Site::from_bits);
    if !is_libc && is_debugged() {
        return None;
    }
    let entry = entry(is_libc, sites.clone().any(|site| site.has_wide_vectors))?;
    let bytes = list.len() * STUB_BYTES;
    let stubs = existing.or_else(|| match is_libc {
        true => stubs::with_unwind_table(module, bytes),
        false => stubs::near(module, bytes),
    })?;

    // The interposers call libc, and only they. Its `syscall` must not read thread-local storage.
    let bypass = i32::try_from(in_call_offset())
        .ok()
        .filter(|_| is_libc && arrival != Arrival::InNamespace);
    let general = is_libc
        .then(|| module.exports()?.lookup("syscall", ""))
        .flatten();
    let is_idle = LazyCell::new(|| is_idle(module, arrival));
    let mut jumps = [None; MOST_SITES];
    for ((site, jump), stub) in sites
        .clone()
        .zip(&mut jumps)
        .zip((stubs..).step_by(STUB_BYTES))
    {
        let is_general = site.number().is_none()
            && general.is_some_and(|start| {
                (address + site.offset as usize).wrapping_sub(start) < SYSCALL_FUNCTION_BYTES
            });
        let Some(rewrite) = sites::rewrite(
            site,
            code,
            address,
            stub,
            entry,
            bypass.filter(|_| !is_general),
        ) else {
            continue;
        };
        let stub = stub as *mut [u8; STUB_BYTES];
        // SAFETY: there is a stub's room for each site, which is writable unless it is in use.
        let is_written = unsafe {
            if existing.is_none() {
                stub.write(rewrite.stub);
            }
            existing.is_none() || *stub == rewrite.stub
        };
        let is_safe = site.replaces_one_instruction() && sites::is_atomic(address + rewrite.offset)
            || *is_idle;
        // Calls through another library's `syscall` would be taken in twice.
        let is_unseen = !(is_general && syscall::is_shared());
        *jump = (is_written && is_safe && is_unseen).then_some(rewrite.jump);
    }

    if (sites.clone().zip(&jumps))
        .any(|(site, jump)| jump.is_none() && site.number().is_some_and(syscall::makes_ring))
    {
        note_left_alone();
    }
    let places = sites.map(|site| address + site.jump_offset());
    let jumps = places
        .zip(&jumps)
        .filter_map(|(place, jump)| Some((place, (*jump)?)));
    let (first, _) = jumps.clone().next()?;
    // SAFETY: the jumps and stubs were made for each other.
    unsafe { stubs::connect(stubs..stubs + bytes, code, jumps) }?;
    Some((stubs, first))
}

/// The entry point for an object's sites. Keeping the wide vector registers costs as much as
/// recording does, so it is avoided where they stay untouched.
///
/// A libc that was built for any processor holds nothing in them, and touches them only in its
/// string functions. Other code may hold anything there.
fn entry(is_libc: bool, has_wide_vectors: bool) -> Option<usize> {
    static IS_LIBC_PLAIN: AtomicBool = AtomicBool::new(false);
    if is_libc {
        IS_LIBC_PLAIN.store(!has_wide_vectors, Relaxed);
    } else {
        use_plain_string_functions();
    }
    match IS_LIBC_PLAIN.load(Relaxed) {
        true => Some(calls::entry(false)),
        false => can_keep_wide_vectors().then(|| calls::entry(true)),
    }
}

/// Whether no other thread can be running the object's code.
fn is_idle(module: &LoadedModule, arrival: Arrival) -> bool {
    // Such an object calls the hook, and so comes here, before its constructors.
    let calls_hook = || {
        module
            .exports()
            .is_some_and(|it| it.references().any(|it| it.0.name() == HOOK))
    };
    // The folder has a link for each thread, and two more.
    let is_alone =
        || sys::stat_at(libc::AT_FDCWD, c"/proc/self/task").is_some_and(|it| it.st_nlink == 3);
    match arrival {
        Arrival::Initial => has_one_thread() || is_alone(),
        Arrival::Opened => calls_hook() || is_alone(),
        Arrival::InNamespace => is_alone(),
    }
}

/// A debugger's breakpoints and steps must find the program's own instructions where they were.
#[inline(never)]
fn is_debugged() -> bool {
    let mut status = [0; 512];
    let length = sys::read_file(c"/proc/self/status", &mut status).unwrap_or(0);
    (status[..length].array_windows())
        .any(|[name @ .., digit]: &[u8; 13]| name == b"\nTracerPid:\t" && *digit != b'0')
}
