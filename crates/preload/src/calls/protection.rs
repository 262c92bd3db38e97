//! The calls that can make readable memory unreadable. None is recorded; see [`lasting`].

use core::ffi::{c_int, c_long};

use crate::memory::lasting;

const MADV_GUARD_INSTALL: c_int = 102;

/// To be called before any system call that may be one of them.
#[inline(always)]
pub fn before(number: c_long, [first, second, third, fourth, fifth]: [usize; 5]) {
    let takes_range = match (number, third as c_int) {
        (libc::SYS_mprotect, protection) => protection & libc::PROT_READ == 0,
        (libc::SYS_madvise, advice) => {
            matches!(
                advice,
                libc::MADV_DONTFORK | libc::MADV_HWPOISON | MADV_GUARD_INSTALL
            )
        }
        // A key's rights can change at any time.
        (libc::SYS_pkey_mprotect | libc::SYS_munmap | libc::SYS_mremap, _) => true,
        _ => false,
    };
    if takes_range {
        lasting::note_change(first, second);
    }
    match number {
        libc::SYS_mremap if fourth as c_int & libc::MREMAP_FIXED != 0 => {
            lasting::note_change(fifth, third);
        }
        libc::SYS_shmat if second != 0 => lasting::note_change(second, usize::MAX),
        // It leaves libc's record of the break behind.
        libc::SYS_brk if first != 0 => lasting::note_change(0, usize::MAX),
        _ => {}
    }
}

interpose! {
    mprotect (address: usize, bytes: usize, protection: c_int) -> c_int = |next| {
        before(libc::SYS_mprotect, [address, bytes, protection as usize, 0, 0]);
        next(address, bytes, protection)
    };
    pkey_mprotect (address: usize, bytes: usize, protection: c_int, key: c_int) -> c_int = |next| {
        before(libc::SYS_pkey_mprotect, [address, bytes, 0, 0, 0]);
        next(address, bytes, protection, key)
    };
    munmap (address: usize, bytes: usize) -> c_int = |next| {
        before(libc::SYS_munmap, [address, bytes, 0, 0, 0]);
        next(address, bytes)
    };
    madvise (address: usize, bytes: usize, advice: c_int) -> c_int = |next| {
        before(libc::SYS_madvise, [address, bytes, advice as usize, 0, 0]);
        next(address, bytes, advice)
    };
    // The optional target travels in the same register as a fixed argument.
    mremap (address: usize, bytes: usize, new_bytes: usize, flags: c_int, target: usize) -> usize = |next| {
        before(libc::SYS_mremap, [address, bytes, new_bytes, flags as usize, target]);
        next(address, bytes, new_bytes, flags, target)
    };
    shmat (id: c_int, address: usize, flags: c_int) -> usize = |next| {
        before(libc::SYS_shmat, [0, address, 0, 0, 0]);
        next(id, address, flags)
    };
}
