//! Telling the files through which MPI passes messages from the program's own.
//!
//! Recording them would give every job megabytes that its program never wrote, and an `mmap` gap.
//! They are the files that the MPI library, on its own account, maps as shared memory. It fills
//! them before it maps them, so where no MPI-IO can be meant they are known from how it opens them.

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use core::{ptr, slice};

use wakeline_recorder::initial::{environment, variable};
use wakeline_recorder::sys;
use wakeline_spool_format::digest;
use wakeline_unwind::{Exports, Registers, StackCache, find_module};

use super::open_files::FILES;
use super::{LANDMARK, outermost};
use crate::files::is_within;

/// On whose account a call is made. The numbers are the tags of stacks.
#[derive(Clone, Copy)]
enum Caller {
    Program = 1,
    Library,
    /// PMIx or a launcher, which do no MPI-IO.
    Runtime,
}

/// What PMIx exports, also as Open MPI 4 embeds it, and the libraries of Open MPI's launchers. Its
/// base library is not among them, because that hooks the program's own `mmap`.
const RUNTIMES: [&str; 4] = [
    "PMIx_Init",
    "OPAL_MCA_PMIX3X_PMIx_Init",
    "orte_init",
    "prte_init",
];

static HAS_MPI: AtomicBool = AtomicBool::new(false);
/// Whether the program's calls pass the interposers, so that its MPI files are known.
static SEES_CALLS: AtomicBool = AtomicBool::new(false);

/// The digests of the paths of recent ones. An older one is at worst recorded as it is removed.
static KNOWN: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

fn part_of_mpi(object: &Exports) -> Option<Caller> {
    let has = |name: &str| object.find(name.as_bytes(), &[]).is_some();
    match has(LANDMARK) {
        true => Some(Caller::Library),
        false => RUNTIMES.into_iter().any(has).then_some(Caller::Runtime),
    }
}

/// To be called for each object that is loaded.
pub fn notice_object(object: &Exports) {
    if !HAS_MPI.load(Relaxed) && part_of_mpi(object).is_some() {
        HAS_MPI.store(true, Relaxed);
    }
}

/// To be called for each MPI call that is followed.
pub fn notice_call() {
    if !SEES_CALLS.load(Relaxed) {
        SEES_CALLS.store(true, Relaxed);
    }
}

/// Whether this is such a file. `by_path` is for a call that takes a path, which may come before
/// the file is opened.
#[inline(always)]
pub fn is_message_file(path: &[u8], by_path: bool) -> bool {
    #[inline(never)]
    fn decide(path: &[u8], by_path: bool) -> bool {
        let key = digest(path);
        KNOWN[key as usize % KNOWN.len()].load(Relaxed) == key
            || by_path && is_in_shared_place(path) && is_mpis_own(path, SEES_CALLS.load(Relaxed))
    }
    HAS_MPI.load(Relaxed) && decide(path, by_path)
}

/// To be called for a file that has been opened with these flags.
#[inline(always)]
pub fn notice_open(path: &[u8], flags: c_int) {
    #[inline(never)]
    fn decide(path: &[u8], flags: c_int) {
        // A log, or a launcher's copy of the output, is opened to be replaced or appended to.
        let is_output = flags & (libc::O_TRUNC | libc::O_APPEND) != 0 && flags & libc::O_EXCL == 0;
        match (flags & libc::O_ACCMODE, is_in_shared_place(path)) {
            _ if is_output => {}
            (libc::O_RDWR | libc::O_RDONLY, true) => claim(path, SEES_CALLS.load(Relaxed)),
            // Elsewhere, only during a call that is followed: any other may be doing MPI-IO.
            (libc::O_RDWR, false) => claim(path, outermost().get() != 0),
            _ => {}
        }
    }
    if HAS_MPI.load(Relaxed) {
        decide(path, flags);
    }
}

/// Whether a mapping with these flags may be of such a file, which [`claim`] then decides.
#[inline(always)]
pub fn may_be_mapped(flags: c_int) -> bool {
    HAS_MPI.load(Relaxed) && flags & libc::MAP_SHARED != 0
}

/// Takes `path` to be such a file, if the present call on it is MPI's own affair.
#[inline(never)]
pub fn claim(path: &[u8], trusts_library: bool) {
    if is_mpis_own(path, trusts_library) {
        let key = digest(path);
        KNOWN[key as usize % KNOWN.len()].store(key, Relaxed);
    }
}

/// Whether it is where POSIX keeps shared memory, or where the launcher does.
#[inline(never)]
fn is_in_shared_place(path: &[u8]) -> bool {
    static SESSION: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
    static LENGTH: AtomicUsize = AtomicUsize::new(0);
    if SESSION.load(Acquire).is_null() {
        // SAFETY: the initial environment is a valid array.
        let folder = unsafe { variable(environment(), "PMIX_SERVER_TMPDIR") }.unwrap_or_default();
        LENGTH.store(folder.len(), Relaxed);
        SESSION.store(folder.as_ptr().cast_mut(), Release);
    }
    // SAFETY: the strings of the initial environment are never freed.
    let session = unsafe { slice::from_raw_parts(SESSION.load(Acquire), LENGTH.load(Relaxed)) };
    is_within(path, b"/dev/shm") || !session.is_empty() && is_within(path, session)
}

wakeline_recorder::zeroed_thread_local! {
    /// The path of the file that the thread is opening or deleting through MPI; otherwise null.
    fn subject() -> Cell<(*const u8, usize)> = unsafe "wakeline_mpi_subject"
}

/// Runs an MPI-IO call on the file at `path`.
pub fn with_mpi_file<T>(path: &[u8], call: impl FnOnce() -> T) -> T {
    let outer = subject().replace((path.as_ptr(), path.len()));
    let result = call();
    subject().set(outer);
    result
}

/// Whether MPI may be using `path` for the program's MPI-IO: as the file itself, under any spelling
/// of its folder, or as one that it names after that file and keeps beside it.
fn serves_mpi_io(path: &[u8]) -> bool {
    fn split(path: &[u8]) -> (&[u8], &[u8]) {
        let slash = path.iter().rposition(|byte| *byte == b'/');
        path.split_at(slash.map_or(0, |slash| slash + 1))
    }
    let (folder, name) = split(path);
    let serves = |file: &[u8]| {
        let (its_folder, its_name) = split(file);
        its_name.is_empty()
            || name == its_name
            || folder == its_folder && name.windows(its_name.len()).any(|part| part == its_name)
    };
    let (start, length) = subject().get();
    // SAFETY: the path is in a call buffer, which is never unmapped.
    !start.is_null() && serves(unsafe { slice::from_raw_parts(start, length) })
        || FILES.values().any(|file| serves(&file.path.read()))
}

struct Cache {
    is_busy: AtomicBool,
    stacks: UnsafeCell<StackCache>,
}

// SAFETY: `stacks` belongs to whoever has set `is_busy`.
unsafe impl Sync for Cache {}

/// For as many threads at once. A further one has its file recorded.
static CACHES: [Cache; 8] = [const {
    Cache {
        is_busy: AtomicBool::new(false),
        stacks: UnsafeCell::new(StackCache::new()),
    }
}; _];

/// Whether the present call, on `path`, is MPI's own affair. One that the library makes counts only
/// if the caller `trusts_library`.
#[inline(never)]
fn is_mpis_own(path: &[u8], trusts_library: bool) -> bool {
    let Some(cache) = CACHES.iter().find(|it| !it.is_busy.swap(true, Acquire)) else {
        return false;
    };
    let registers = Registers::here();
    // SAFETY: the cache is this call's, and this frame is live.
    let caller = unsafe {
        let stacks = &mut *cache.stacks.get();
        match stacks.recall(&registers).map_or(0, |stack| stack.tag) {
            0 => sys::without_signals(|| {
                let stack = stacks.capture(&registers)?;
                let caller = stack.frames().iter().find_map(|frame| caller_at(*frame));
                stack.tag = caller.unwrap_or(Caller::Program) as u64;
                Some(stack.tag)
            }),
            tag => Some(tag),
        }
    };
    cache.is_busy.store(false, Release);
    caller == Some(Caller::Runtime as u64)
        || caller == Some(Caller::Library as u64)
            && trusts_library
            && !sys::without_signals(|| serves_mpi_io(path))
}

/// The innermost frame that is either MPI's or the program's decides, because MPI also calls the
/// program back. Others, such as libc's and a transport's, work for whoever called them.
fn caller_at(address: u64) -> Option<Caller> {
    let module = find_module(address)?;
    let exports = module.exports()?;
    let calls_mpi = || {
        exports.references().any(|(symbol, ..)| {
            let name = symbol.name();
            let start = name.strip_prefix(b"P").unwrap_or(name).get(..4);
            symbol.entry().st_shndx == 0 && start.is_some_and(|it| it.eq_ignore_ascii_case(b"MPI_"))
        })
    };
    let is_program = || module.name.is_empty() || calls_mpi();
    part_of_mpi(&exports).or_else(|| is_program().then_some(Caller::Program))
}
