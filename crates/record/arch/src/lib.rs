//! What depends on the processor.
//!
//! Each processor has a folder, with the same files and items. The only other code that knows the
//! processor is the preloaded library's `arch`, which has its entry points and symbol versions.
//! Only a processor that has `loading` can enter static and Go programs.
//! The page size is not here: it is the kernel's choice, and is read at run time.

#![no_std]

// Whatever records builds on this crate, so those builds stop here.
#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_endian = "little",
    target_os = "linux",
    target_env = "gnu"
)))]
compile_error!("Wakeline supports only Linux with glibc, on x86-64 or AArch64");

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod processor;

pub use processor::*;

/// A multiple of every page size, for layouts that are fixed before the kernel is known.
pub const MAX_PAGE_BYTES: usize = align_of::<PageAligned<()>>();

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

/// Where a frame keeps what leads to its caller. The caller's stack pointer is `base + offset`, and
/// slots are counted from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameLayout {
    /// A register.
    pub base: u16,
    /// What is added to it.
    pub offset: i32,
    /// The slot of the return address.
    pub return_at: i16,
    /// The slot of each of [`CALLEE_SAVED`]; zero if the register still holds the caller's value.
    pub saved_at: [i16; CALLEE_SAVED.len()],
}

/// What is known of the object that some code belongs to.
pub trait Image {
    /// The instructions around `address`. Without an answer, a site is not found.
    fn function_at(&self, address: usize) -> Option<core::ops::Range<usize>>;
    /// The bytes from `address` to the end of its segment, which may begin with a jump table.
    fn data_from(&self, address: usize) -> &[u8];
}
