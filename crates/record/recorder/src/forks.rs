//! Noticing a fork that no interposer saw, before the child writes to its parent's segments.
//!
//! As a rule the kernel zeroes the process's state in the child, which costs nothing. Where it
//! refuses to, as old kernels, emulators and some sandboxes do, each call looks for a page that a
//! child does not inherit. The pid would not serve: a child that shares this memory has its own.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::process::STATE;
use crate::sys::{self, page_size};

/// Set in an epoch in which each call must ask [`has_forked`].
pub(crate) const POLLED: u32 = 1 << 31;

/// The address of that page, which starts with the complement of its address. 0 if there is no need.
static MARKER: AtomicUsize = AtomicUsize::new(0);

/// Arranges to notice the next fork, and gives what to add to the epoch. `None` if there is no way.
pub(crate) fn watch(is_forked: bool) -> Option<u32> {
    let advise = |page, advice: i32| {
        // SAFETY: the page is ours, and a child can do with zeros there, or without it.
        unsafe { sys::call(libc::SYS_madvise, [page, page_size(), advice as usize]) }.ok()
    };
    let has_marker = MARKER.load(Relaxed) != 0;
    // A child inherits the advice.
    if !has_marker
        && (is_forked || advise(&raw const STATE as usize, libc::MADV_WIPEONFORK).is_some())
    {
        return Some(0);
    }
    if !has_marker || has_forked() {
        let page = sys::map_zeroed(page_size())?.cast::<usize>();
        let address = page.addr().get();
        // SAFETY: the page is new.
        unsafe { page.write(!address) };
        advise(address, libc::MADV_DONTFORK)?;
        MARKER.store(address, Relaxed);
    }
    Some(POLLED)
}

/// Whether the marker is gone, or something else has been mapped in its place.
pub(crate) fn has_forked() -> bool {
    let address = MARKER.load(Relaxed);
    // SAFETY: the word is aligned, and its page has just been probed.
    !wakeline_unwind::readable(address)
        || unsafe { (address as *const usize).read_volatile() } != !address
}
