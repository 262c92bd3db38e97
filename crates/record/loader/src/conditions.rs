//! Whether the calling thread can have a helper without any effect on the program.

use core::ffi::CStr;
use core::mem::MaybeUninit;

use crate::call;

pub(crate) fn are_met() -> bool {
    let (user, group) = (sole_id(libc::SYS_getresuid), sole_id(libc::SYS_getresgid));
    // After `unshare(CLONE_NEWPID)` the helper would be the namespace's init, and take it along.
    let own = namespace(c"/proc/thread-self/ns/pid");
    own.is_some()
        && own == namespace(c"/proc/thread-self/ns/pid_for_children")
        && group.is_some()
        && user.is_some_and(|user| user != 0 || !regains_capabilities())
}

/// The real id, if it is the effective one too. Otherwise the next program runs in secure mode.
fn sole_id(number: i64) -> Option<u32> {
    let mut ids = [0u32; 3];
    // SAFETY: the call writes one id to each of the three.
    unsafe { call(number, ids.each_mut().map(|id| &raw mut *id as usize)) }.ok()?;
    (ids[0] == ids[1]).then_some(ids[0])
}

fn namespace(link: &CStr) -> Option<u64> {
    let mut stat = MaybeUninit::<libc::stat>::uninit();
    let arguments = [
        libc::AT_FDCWD as usize,
        link.as_ptr() as usize,
        stat.as_mut_ptr() as usize,
    ];
    // SAFETY: the path is terminated, and the kernel fills the whole structure on success.
    unsafe {
        call(libc::SYS_newfstatat, arguments).ok()?;
        Some(stat.assume_init_ref().st_ino)
    }
}

/// An `exec` gives root all of its bounding set back, but not while it is traced.
fn regains_capabilities() -> bool {
    const VERSION_3: u32 = 0x2008_0522;
    // The effective, permitted and inheritable sets of the low capabilities, then of the high ones.
    let (mut header, mut sets) = ([VERSION_3, 0], [[0u32; 3]; 2]);
    // SAFETY: both have the layout of that version, and the `prctl` only reads.
    unsafe {
        let _ = call(
            libc::SYS_capget,
            [&raw mut header as usize, &raw mut sets as usize],
        );
        (0..64).any(|bit| {
            sets[bit / 32][1] >> (bit % 32) & 1 == 0
                && call(libc::SYS_prctl, [libc::PR_CAPBSET_READ as usize, bit]) == Ok(1)
        })
    }
}
