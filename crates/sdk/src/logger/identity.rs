//! The calling process and thread, without a system call for each record.
//!
//! A thread remembers its numbers together with its process's generation. That lives in a page
//! which the kernel wipes in a child, however the child was made.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use wakeline_mpi_abi::Placement;

#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub pid: u32,
    pub tid: u32,
    pub rank: Option<u32>,
}

/// Null until the first record.
static GENERATION: AtomicPtr<AtomicU64> = AtomicPtr::new(ptr::null_mut());
/// Stands in for the page where the kernel gives none. It stays 0, so nothing is remembered.
static NO_PAGE: AtomicU64 = AtomicU64::new(0);
/// A child inherits this, so its generation differs from all its ancestors'.
static LAST_GENERATION: AtomicU64 = AtomicU64::new(0);

const RANK_UNREAD: u64 = u64::MAX;
const NO_RANK: u64 = u64::MAX - 1;
static RANK: AtomicU64 = AtomicU64::new(RANK_UNREAD);

thread_local! {
    // It has no destructor, so it can be used while the thread is being torn down.
    static KNOWN: Cell<Option<(u64, Identity)>> = const { Cell::new(None) };
}

#[inline]
pub(super) fn current() -> Identity {
    match KNOWN.get() {
        Some((generation, known)) if generation == generation_word().load(Relaxed) => known,
        _ => ask(),
    }
}

#[cold]
fn ask() -> Identity {
    let word = generation_word();
    if !ptr::eq(word, &NO_PAGE) {
        let next = LAST_GENERATION.fetch_add(1, Relaxed) + 1;
        // Another thread of this process may have been first.
        let _ = word.compare_exchange(0, next, Relaxed, Relaxed);
    }
    let generation = word.load(Relaxed);
    let identity = Identity {
        pid: rustix::process::getpid().as_raw_nonzero().get() as u32,
        tid: rustix::thread::gettid().as_raw_nonzero().get() as u32,
        rank: rank(),
    };
    KNOWN.set((generation != 0).then_some((generation, identity)));
    identity
}

#[inline]
fn generation_word() -> &'static AtomicU64 {
    let mut word = GENERATION.load(Acquire);
    if word.is_null() {
        word = install_page();
    }
    // SAFETY: it points to `NO_PAGE`, or to the start of a zeroed page that is never unmapped.
    unsafe { &*word }
}

/// Threads that race here each map a page, and all but one stay unused.
#[cold]
fn install_page() -> *mut AtomicU64 {
    let (length, access) = (size_of::<AtomicU64>(), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: the kernel chooses the address, so no mapping is replaced, and the advice is for
    // that new mapping alone.
    let page = unsafe {
        mm::mmap_anonymous(ptr::null_mut(), length, access, MapFlags::PRIVATE)
            .and_then(|page| mm::madvise(page, length, Advice::LinuxWipeOnFork).map(|()| page))
    };
    let word = page.map_or(ptr::from_ref(&NO_PAGE).cast_mut(), |page| page.cast());
    let installed = GENERATION.compare_exchange(ptr::null_mut(), word, AcqRel, Acquire);
    installed.err().unwrap_or(word)
}

/// The rank that the launcher gave this process, or its ancestor.
pub(crate) fn rank() -> Option<u32> {
    if RANK.load(Relaxed) == RANK_UNREAD {
        let placement = Placement::find(variable);
        RANK.store(placement.map_or(NO_RANK, |it| it.rank.into()), Relaxed);
    }
    RANK.load(Relaxed).try_into().ok()
}

/// Not `std::env`, whose lock another thread may have held at a fork.
pub(super) fn variable(name: &str) -> Option<Vec<u8>> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is terminated. A value is terminated too, and stays valid unless the program
    // changes its environment while other threads run, which is already undefined.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value).to_bytes().to_vec())
    }
}
