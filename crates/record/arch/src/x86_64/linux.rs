//! The names and numbers that Linux has for this processor.

/// The name of Debian's folders of its libraries.
pub const MULTIARCH: &str = "x86_64-linux-gnu";
/// `e_machine` in its ELF files.
pub const ELF_MACHINE: u16 = libc::EM_X86_64;
/// The type of relocation that adds the object's bias to a number.
pub const RELATIVE_RELOCATION: u32 = 8;
/// The type that gives the offset of a variable from the thread pointer.
pub const THREAD_OFFSET_RELOCATION: u32 = 18;
/// `arch` in the data that a seccomp filter sees.
pub const AUDIT_ARCH: u32 = 0xc000_003e;
/// The kernel's name for the clock source that [`cycles`](crate::cycles) reads.
pub const CYCLES_SOURCE: &str = "tsc";

/// A value in pages of its own, whichever page size the kernel has.
#[repr(C, align(4096))]
pub struct PageAligned<T> {
    /// The value.
    pub value: T,
}

/// The system call that does what `access` does, given [`path_arguments`].
pub const SYS_ACCESS: i64 = libc::SYS_access;
/// The same for `readlink`.
pub const SYS_READLINK: i64 = libc::SYS_readlink;

/// The one that gives the thread pointer. A processor that needs none repeats any other.
pub const SYS_THREAD_POINTER: i64 = libc::SYS_arch_prctl;

/// The arguments of the calls on paths. A processor that has only their `at` forms puts a folder first.
#[inline(always)]
pub fn path_arguments(path: *const u8, [second, third]: [usize; 2]) -> [usize; 3] {
    [path as usize, second, third]
}

/// The flags of `open` as logs have them on every processor.
#[inline(always)]
pub const fn logged_open_flags(flags: u32) -> u32 {
    flags
}

/// The protection that the loader gives the code of an object with these GNU properties.
pub fn code_protection<'a>(_properties: impl FnOnce() -> Option<&'a [u8]>) -> i32 {
    libc::PROT_READ | libc::PROT_EXEC
}

/// The system calls that not every processor has, or that `libc` has no name for.
#[allow(missing_docs)]
pub mod syscalls {
    pub const ACCESS: i64 = libc::SYS_access;
    pub const CHMOD: i64 = libc::SYS_chmod;
    pub const CHOWN: i64 = libc::SYS_chown;
    pub const CREAT: i64 = libc::SYS_creat;
    pub const DUP2: i64 = libc::SYS_dup2;
    pub const EPOLL_WAIT: i64 = libc::SYS_epoll_wait;
    pub const FORK: i64 = libc::SYS_fork;
    pub const IO_PGETEVENTS: i64 = 333;
    pub const LCHOWN: i64 = libc::SYS_lchown;
    pub const LINK: i64 = libc::SYS_link;
    pub const LSTAT: i64 = libc::SYS_lstat;
    pub const MKDIR: i64 = libc::SYS_mkdir;
    pub const OPEN: i64 = libc::SYS_open;
    pub const POLL: i64 = libc::SYS_poll;
    pub const READLINK: i64 = libc::SYS_readlink;
    pub const RENAME: i64 = libc::SYS_rename;
    pub const RMDIR: i64 = libc::SYS_rmdir;
    pub const SET_THREAD_POINTER: i64 = libc::SYS_arch_prctl;
    pub const STAT: i64 = libc::SYS_stat;
    pub const SYMLINK: i64 = libc::SYS_symlink;
    pub const UNLINK: i64 = libc::SYS_unlink;
    pub const VFORK: i64 = libc::SYS_vfork;
}
