//! The names and numbers that Linux has for this processor.

/// The name of Debian's folders of its libraries.
pub const MULTIARCH: &str = "aarch64-linux-gnu";
/// `e_machine` in its ELF files.
pub const ELF_MACHINE: u16 = libc::EM_AARCH64;
/// The type of relocation that adds the object's bias to a number.
pub const RELATIVE_RELOCATION: u32 = 1027;
/// `arch` in the data that a seccomp filter sees.
pub const AUDIT_ARCH: u32 = 0xc000_00b7;
/// The kernel's name for the clock source that [`cycles`](crate::cycles) reads.
pub const CYCLES_SOURCE: &str = "arch_sys_counter";

/// A value in pages of its own, whichever page size the kernel has.
#[repr(C, align(65536))]
pub struct PageAligned<T> {
    /// The value.
    pub value: T,
}

/// The system call that does what `access` does, given [`path_arguments`].
pub const SYS_ACCESS: i64 = libc::SYS_faccessat;
/// The same for `readlink`.
pub const SYS_READLINK: i64 = libc::SYS_readlinkat;

/// The one that gives the thread pointer. A processor that needs none repeats any other.
pub const SYS_THREAD_POINTER: i64 = libc::SYS_tgkill;

/// The arguments of the calls on paths. A processor that has only their `at` forms puts a folder first.
#[inline(always)]
pub fn path_arguments(path: *const u8, [second, third]: [usize; 2]) -> [usize; 4] {
    [libc::AT_FDCWD as usize, path as usize, second, third]
}

/// The flags of `open` as logs have them on every processor.
#[inline(always)]
pub const fn logged_open_flags(flags: u32) -> u32 {
    // O_DIRECTORY and O_NOFOLLOW change places with O_DIRECT and O_LARGEFILE.
    const LOW: u32 = 0o140_000;
    flags & !(LOW | LOW << 2) | (flags & LOW) << 2 | flags >> 2 & LOW
}

/// The protection that the loader gives the code of an object with these GNU properties. It has
/// branch targets checked, if the object marks them and the processor can.
pub fn code_protection<'a>(properties: impl FnOnce() -> Option<&'a [u8]>) -> i32 {
    const HWCAP2_BTI: u64 = 1 << 17;
    // GNU_PROPERTY_AARCH64_FEATURE_1_AND, its length, and its first byte.
    let is_marked =
        |it: &[u8]| matches!(it, [0, 0, 0, 0xc0, 4, 0, 0, 0, bits, ..] if bits & 1 != 0);
    let is_guarded = properties().is_some_and(|it| (0..it.len()).step_by(8).any(|at| is_marked(&it[at..])))
        // SAFETY: any number may be asked for.
        && unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_BTI != 0;
    libc::PROT_READ | libc::PROT_EXEC | if is_guarded { libc::PROT_BTI } else { 0 }
}

/// The system calls that not every processor has, or that `libc` has no name for. One that is
/// missing has a number that no program can pass, as the kernel takes 32 bits.
#[allow(missing_docs)]
pub mod syscalls {
    const MISSING: i64 = 1 << 62;

    pub const ACCESS: i64 = MISSING + 1;
    pub const CHMOD: i64 = MISSING + 2;
    pub const CHOWN: i64 = MISSING + 3;
    pub const CREAT: i64 = MISSING + 4;
    pub const DUP2: i64 = MISSING + 5;
    pub const EPOLL_WAIT: i64 = MISSING + 6;
    pub const FORK: i64 = MISSING + 7;
    pub const IO_PGETEVENTS: i64 = 292;
    pub const LCHOWN: i64 = MISSING + 8;
    pub const LINK: i64 = MISSING + 9;
    pub const LSTAT: i64 = MISSING + 10;
    pub const MKDIR: i64 = MISSING + 11;
    pub const OPEN: i64 = MISSING + 12;
    pub const POLL: i64 = MISSING + 13;
    pub const READLINK: i64 = MISSING + 14;
    pub const RENAME: i64 = MISSING + 15;
    pub const RMDIR: i64 = MISSING + 16;
    pub const SET_THREAD_POINTER: i64 = MISSING + 17;
    pub const STAT: i64 = MISSING + 18;
    pub const SYMLINK: i64 = MISSING + 19;
    pub const UNLINK: i64 = MISSING + 20;
    pub const VFORK: i64 = MISSING + 21;
}
