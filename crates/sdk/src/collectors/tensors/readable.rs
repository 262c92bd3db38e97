//! Asks the kernel whether memory can be read, so that a wrong pointer or shape is not a crash.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::without_provenance_mut;

use rustix::mm::{Advice, madvise};

/// `bytes` of the addresses are going to be read, in these `runs`.
pub(super) fn is_readable(
    addresses: Range<usize>,
    bytes: u64,
    mut runs: impl Iterator<Item = Range<usize>>,
) -> bool {
    let page = rustix::param::page_size();
    let passes = |range: Range<usize>| {
        let start = range.start / page * page;
        let first = without_provenance_mut::<c_void>(start);
        // SAFETY: this advice faults pages in as a read would, and changes no content.
        unsafe { madvise(first, range.end - start, Advice::LinuxPopulateRead) }.is_ok()
            // Before Linux 5.14 the advice fails for all memory.
            || (start..range.end).step_by(page).all(wakeline_unwind::readable)
    };
    // Faulting in the gaps of a sparse view could read a whole mapped file.
    let is_sparse = addresses.len() as u64 / 64 > bytes.max(page as u64);
    // Neighbouring runs often share a page, which one call then serves.
    let mut last_pages = None;
    let run_passes = |run: Range<usize>| {
        let own_pages = (run.start / page, (run.end - 1) / page);
        last_pages.replace(own_pages) == Some(own_pages) || passes(run)
    };
    match is_sparse {
        true => runs.all(run_passes),
        false => passes(addresses),
    }
}

#[cfg(test)]
mod tests {
    use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect};

    use super::is_readable;

    #[test]
    fn a_page_that_is_mapped_but_protected_is_not_readable() {
        let page = rustix::param::page_size();
        // SAFETY: the mapping is new, and nothing else uses it.
        let start = unsafe {
            let start = mmap_anonymous(
                std::ptr::null_mut(),
                3 * page,
                ProtFlags::READ,
                MapFlags::PRIVATE,
            )
            .unwrap();
            mprotect(start.byte_add(page), page, MprotectFlags::empty()).unwrap();
            start.addr()
        };
        let check =
            |bytes: usize| is_readable(start + 1..start + bytes, bytes as u64, std::iter::empty());
        assert_eq!([page, page + 1, 3 * page].map(check), [true, false, false]);
    }
}
