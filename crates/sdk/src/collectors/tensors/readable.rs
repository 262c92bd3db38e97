//! Asks the kernel whether memory can be read, so that a wrong pointer or shape is not a crash.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::without_provenance_mut;

use rustix::mm::{Advice, MsyncFlags, madvise, msync};

/// `bytes` of the addresses are going to be read, in these `runs`.
pub(super) fn is_readable(
    addresses: Range<usize>,
    bytes: u64,
    mut runs: impl Iterator<Item = Range<usize>>,
) -> bool {
    let page = rustix::param::page_size();
    let pages = |range: Range<usize>| {
        let start = range.start / page * page;
        (without_provenance_mut::<c_void>(start), range.end - start)
    };
    let populates = |range| {
        let (start, length) = pages(range);
        // SAFETY: this advice faults pages in as a read would, and changes no content.
        unsafe { madvise(start, length, Advice::LinuxPopulateRead) }.is_ok()
    };
    // Faulting in the gaps of a sparse view could read a whole mapped file.
    let is_sparse = addresses.len() as u64 / 64 > bytes.max(page as u64);
    // Neighbouring runs often share a page, which one call then serves.
    let mut last_pages = None;
    let run_passes = |run: Range<usize>| {
        let own_pages = (run.start / page, (run.end - 1) / page);
        last_pages.replace(own_pages) == Some(own_pages) || populates(run)
    };
    let passes = match is_sparse {
        true => runs.all(run_passes),
        false => populates(addresses.clone()),
    };
    if passes {
        return true;
    }
    // Before Linux 5.14 the advice fails for all memory, and only mappings can be checked.
    let known = (&raw const page).addr();
    let (start, length) = pages(addresses);
    // SAFETY: with this flag the call only checks that the pages are mapped.
    !populates(known..known + 1) && unsafe { msync(start, length, MsyncFlags::ASYNC) }.is_ok()
}
