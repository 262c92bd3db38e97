//! Which system calls recording makes, and the switch that stops them all.

use core::sync::atomic::{AtomicBool, Ordering};

/// Every system call that this library, with the crates in it, makes on its own account. A
/// [guarded](crate::clock::guard) clock adds `prctl`.
pub const OWN_CALLS: &[i64] = &[
    wakeline_arch::SYS_ACCESS,
    libc::SYS_clock_gettime,
    libc::SYS_close,
    libc::SYS_fcntl,
    libc::SYS_fstat,
    libc::SYS_futex,
    libc::SYS_getcpu,
    libc::SYS_getcwd,
    libc::SYS_getpid,
    libc::SYS_getppid,
    libc::SYS_getrusage,
    libc::SYS_gettid,
    libc::SYS_lseek,
    libc::SYS_madvise,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munlock,
    libc::SYS_munmap,
    libc::SYS_nanosleep,
    libc::SYS_newfstatat,
    libc::SYS_openat,
    libc::SYS_pread64,
    libc::SYS_prlimit64,
    libc::SYS_read,
    wakeline_arch::SYS_READLINK,
    libc::SYS_rt_sigprocmask,
    libc::SYS_sched_yield,
    libc::SYS_statx,
    libc::SYS_uname,
];

/// Forked children inherit it, as they do the sandbox.
static FORBIDDEN: AtomicBool = AtomicBool::new(false);

/// Whether system calls of our own may still be made.
#[inline(always)]
pub fn allowed() -> bool {
    !FORBIDDEN.load(Ordering::Relaxed)
}

pub(crate) fn forbid() {
    FORBIDDEN.store(true, Ordering::SeqCst);
}
