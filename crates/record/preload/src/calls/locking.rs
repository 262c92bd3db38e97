//! Keeping recording's memory out of the program's limit on locked memory. Nothing is recorded.

use core::ffi::c_int;
use core::ops::Range;

use wakeline_recorder::mappings::each_range;
use wakeline_recorder::{active, sys};

use crate::memory::{errno, set_errno};

/// Runs `real`, an `mlockall` with these flags, as if only the program's mappings existed.
pub fn lock_all(flags: c_int, real: impl FnOnce() -> c_int) -> c_int {
    let errno_before = errno();
    let result = real();
    if flags & libc::MCL_CURRENT == 0 || !active() {
        return result;
    }
    if result == 0 {
        sys::without_signals(unlock_own);
    } else if errno() == libc::ENOMEM as u32 && sys::without_signals(|| lock_each(flags)).is_some()
    {
        set_errno(errno_before as c_int);
        return 0;
    }
    result
}

fn unlock_own() {
    each_range(&mut |range, is_own| {
        if is_own {
            // SAFETY: unlocking changes no contents.
            let _ = unsafe { sys::call(libc::SYS_munlock, [range.start, range.len()]) };
        }
    });
}

/// The kernel holds the size of all mappings against the limit. This locks the program's, if they
/// alone are within it.
fn lock_each(flags: c_int) -> Option<()> {
    let mut bytes = 0;
    each_range(&mut |range, is_own| bytes += if is_own { 0 } else { range.len() })?;
    (bytes as u64 <= sys::limit(libc::RLIMIT_MEMLOCK)).then_some(())?;

    // SAFETY: these only decide whether later mappings are locked, and unlock what is locked next.
    let future = unsafe {
        match flags & libc::MCL_FUTURE {
            0 => sys::call(libc::SYS_munlockall, []),
            _ => sys::call(libc::SYS_mlockall, [(flags & !libc::MCL_CURRENT) as usize]),
        }
    };
    future.ok()?;
    // SAFETY: locking changes no contents.
    let lock = |range: Range<usize>| unsafe {
        match flags & libc::MCL_ONFAULT {
            0 => sys::call(libc::SYS_mlock, [range.start, range.len()]),
            _ => sys::call(
                libc::SYS_mlock2,
                [range.start, range.len(), libc::MLOCK_ONFAULT as usize],
            ),
        }
    };
    // Like `mlockall`, this passes over pages that cannot be faulted in.
    each_range(&mut |range, is_own| _ = (!is_own).then(|| lock(range)))
}

interpose! {
    mlockall (flags: c_int) -> c_int = |next| lock_all(flags, || next(flags));
}
