//! What depends on the processor.
//!
//! Each processor has a folder, with the same files and items. The only other code that knows the
//! processor is the preloaded library's `arch`, which has its entry points and symbol versions.
//! The page size is not here: it is the kernel's choice, and is read at run time.

#![no_std]

// Whatever records builds on this crate, so those builds stop here.
#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!(
    "Wakeline supports only x86-64 Linux with glibc; build for x86_64-unknown-linux-gnu"
);

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::{
    decode::*, instructions::*, linux::*, loading::*, sites, thread_storage::*, untabled::*,
    unwinding::*,
};

impl<T> core::ops::Deref for PageAligned<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

/// The system calls that only sampling, rewriting code and telling sockets apart make, or make with
/// unusual arguments. Under a seccomp filter that forbids one, recording goes on without those.
pub const OPTIONAL_CALLS: &[i64] = &[
    libc::SYS_getpeername,
    libc::SYS_getsockname,
    libc::SYS_mprotect,
    libc::SYS_rt_sigaction,
    libc::SYS_sigaltstack,
    libc::SYS_tgkill,
    libc::SYS_timer_create,
    libc::SYS_timer_delete,
    libc::SYS_timer_settime,
    SYS_THREAD_POINTER,
];
