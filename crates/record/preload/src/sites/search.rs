//! Which sites of a loaded object are to be rewritten. Only the first process of a run searches.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::ops::Range;

use wakeline_arch::sites::{self, Image, Site};
use wakeline_hash::{hash_bytes, mix};
use wakeline_recorder::{control, sys};
use wakeline_unwind::LoadedModule;

use crate::calls::syscall;

/// More than these in one object are left alone.
pub const MOST_SITES: usize = 512;

/// A search reads all of an object's code, of which a program may otherwise touch little. Larger
/// libraries are numerical ones as a rule, and one program can load gigabytes of them.
const MOST_PROGRAM_BYTES: usize = 256 << 20;
const MOST_LIBRARY_BYTES: usize = 16 << 20;

struct Loaded<'a>(&'a LoadedModule);

impl Image for Loaded<'_> {
    fn function_at(&self, address: usize) -> Option<Range<usize>> {
        let function = self.0.function_at(address as u64)?;
        Some(function.start as usize..function.end as usize)
    }

    fn data_from(&self, address: usize) -> &[u8] {
        self.0.bytes_from(address as u64).unwrap_or_default()
    }
}

pub fn is_libc(module: &LoadedModule) -> bool {
    crate::link::is_part_of_libc(module.name)
}

/// Tells this code from any other of the run, unless it is not to be searched.
pub fn identify(module: &LoadedModule, code: &[u8]) -> Option<u64> {
    let is_program = module.name.is_empty();
    let limit = if is_program {
        MOST_PROGRAM_BYTES
    } else {
        MOST_LIBRARY_BYTES
    };
    (code.len() <= limit).then_some(())?;
    let file = match module.build_id() {
        [] => {
            let path = match is_program {
                true => c"/proc/self/exe",
                // SAFETY: the name is the loader's, which is terminated.
                false => unsafe { CStr::from_ptr(module.name.as_ptr().cast()) },
            };
            let it = sys::stat_at(libc::AT_FDCWD, path)?;
            [it.st_dev, it.st_ctime as u64, it.st_ctime_nsec as u64]
                .into_iter()
                .fold(it.st_ino, mix)
        }
        id => hash_bytes(id),
    };
    Some(mix(
        mix(file, code.len() as u64),
        code.as_ptr() as u64 - module.start,
    ))
}

/// Runs `work` with the sites of `code`, which has that `identity`, if there are any.
pub fn with_sites(module: &LoadedModule, code: &[u8], identity: u64, work: &dyn Fn(&[u64])) {
    /// Apart, so that a process that finds the list touches little of its stack.
    #[cold]
    #[inline(never)]
    fn search_and_keep(module: &LoadedModule, code: &[u8], identity: u64, work: &dyn Fn(&[u64])) {
        let mut sites = [Site::default(); MOST_SITES];
        let count = search(module, code, &mut sites);
        let list = &sites.map(Site::to_bits)[..count];
        control().and_then(|control| control.sites().put(identity, list.iter().copied()));
        if count > 0 {
            work(list);
        }
    }
    let Some(list) = control().and_then(|control| control.sites().get(identity)) else {
        return search_and_keep(module, code, identity, work);
    };
    // A copy, as the program can write over the spool.
    let mut copy = [const { MaybeUninit::uninit() }; MOST_SITES];
    let count = (copy.iter_mut().zip(list))
        .map(|(place, bits)| _ = place.write(bits))
        .count();
    if count > 0 {
        // SAFETY: that many were just written.
        work(unsafe { copy[..count].assume_init_ref() });
    }
}

fn search(module: &LoadedModule, code: &[u8], out: &mut [Site]) -> usize {
    let defines = |name| {
        module
            .exports()
            .is_some_and(|it| it.lookup(name, "").is_some())
    };
    // A recorder makes its own calls inline, and so does a sanitizer, while other threads are stopped.
    // The loader's are made while objects and thread-local storage are half set up.
    let marks = [
        "wakeline_recorder_table",
        "__sanitizer_set_report_path",
        "_rtld_global",
    ];
    if marks.into_iter().any(defines) {
        return 0;
    }
    let (is_libc, mut has_own_threads, mut hides_ring) = (is_libc(module), false, false);
    let wanted = |site: Site| {
        has_own_threads |= !is_libc && site.number().is_some_and(syscall::makes_own_threads);
        let is_wanted = match is_libc {
            true => {
                site.number()
                    .is_none_or(|it| syscall::is_on_files(it) || it == libc::SYS_mmap)
                    && !site.may_be_cancellation_point(code)
            }
            false => site.number().is_none_or(syscall::is_wanted),
        };
        hides_ring |= site.number().is_some_and(syscall::makes_ring);
        is_wanted && (site.can_be_rewritten() || site.number().is_some_and(syscall::makes_ring))
    };
    let count = sites::find(code, code.as_ptr().addr(), &Loaded(module), wanted, out);
    if has_own_threads {
        // A list that cannot be installed says that something is left alone.
        out[0] = Site::default();
        return usize::from(hides_ring);
    }
    count
}
