//! Recording a system call by its number: for libc's `syscall`, and for the rewritten sites.

use core::ffi::{c_char, c_int, c_long};
use core::ptr::null;

use wakeline_arch::syscalls;
use wakeline_recorder::{is_in_call, sys};
use wakeline_spool_format::Call;

use super::attributes::set_at;
use super::copy::{copying, device_control};
use super::descriptors::{before_unshare, close_between, control, replacing};
use super::mapping::{before_unmapping, mapping};
use super::mounts::before_unmounting;
use super::names::{removal, renaming};
use super::open::{open_or_create, open_with_rules};
use super::transfer::{flagged_write, reading, writing};
use super::{aio, io_uring, locking};
use crate::arch::{Reply, Variadic};
use crate::files::{self, At, Path};
use crate::link::{Next, has_other_interposer};
use crate::sites::originals;
use crate::trace::{self, Extent, on_descriptor, on_path, on_paths, stat_at};
use crate::{kernel_counts, memory, processes, sampling, sandbox, waits};

static NEXT: Next = Next::new("syscall", "");

variadic!(
    syscall = |arguments| {
        let number = Variadic::get(arguments, 0) as c_long;
        let handler = match number {
            // By far the commonest.
            libc::SYS_futex if !waits::futex_may_block(Variadic::get(arguments, 2) as c_int) => {
                None
            }
            _ if is_recorded_already(number) => None,
            _ => handler_of(number).or_else(|| {
                notice(
                    number,
                    [1, 2, 3].map(|index| Variadic::get(arguments, index)),
                )
            }),
        };
        Reply::forward(handler.map_or_else(|| NEXT.address(), |handler| handler as usize))
    }
);

/// Set in the number that a handler is given, if the call has passed any other library's `syscall`.
const AT_SITE: c_long = 1 << 32;
/// From this bit on, it has one more than the copy of libc that is to make a cancellable call, or 0.
const COPY_SHIFT: u32 = 33;

/// Makes and records a system call, and gives the kernel's answer. `None` leaves the call to be made.
///
/// # Safety
///
/// The program is about to make this call.
#[inline(always)]
pub unsafe fn dispatch(number: c_long, arguments: &[usize; 6]) -> Option<isize> {
    // SAFETY: the caller's promise.
    unsafe { dispatch_marked(number, AT_SITE, arguments) }
}

/// The same for a cancellable call, which that copy of libc makes.
///
/// # Safety
///
/// As for [`originals::proceed`].
#[inline(always)]
pub unsafe fn dispatch_cancellable(
    copy: usize,
    number: c_long,
    arguments: &[usize; 6],
) -> Option<isize> {
    // SAFETY: the caller's promise.
    unsafe {
        dispatch_marked(
            number,
            AT_SITE | (copy as c_long + 1) << COPY_SHIFT,
            arguments,
        )
    }
}

#[inline(always)]
unsafe fn dispatch_marked(
    number: c_long,
    marks: c_long,
    &[a, b, c, d, e, f]: &[usize; 6],
) -> Option<isize> {
    let handler = handler_of(number).or_else(|| notice(number, [a, b, c]))?;
    let errno = memory::errno();
    // SAFETY: the caller's promise.
    let answer = match unsafe { handler(number | marks, a, b, c, d, e, f) } {
        -1 => -(memory::errno() as isize),
        result => result,
    };
    memory::set_errno(errno as c_int);
    Some(answer)
}

/// The same, with reads and writes in the caller's own frame. That takes more of the stack, but every
/// return that follows a system call is mispredicted.
///
/// # Safety
///
/// As for [`dispatch`].
#[inline(always)]
pub unsafe fn dispatch_inline(number: c_long, words: &[usize; 6]) -> Option<isize> {
    let (fd, bytes) = (words[0] as c_int, Some(words[2]));
    let failure = core::cell::Cell::new(None);
    let real = || {
        // SAFETY: the caller's promise.
        let answer = unsafe { sys::raw_syscall(number, *words) };
        if answer < 0 {
            failure.set(Some((answer, memory::errno())));
            memory::set_errno(-answer as c_int);
        }
        answer.max(-1)
    };
    let result = match number {
        libc::SYS_read => reading(Call::read, fd, At::READ, bytes, real),
        libc::SYS_write => writing(Call::write, fd, At::WRITE, bytes, real),
        // SAFETY: the caller's promise.
        _ => return unsafe { dispatch(number, words) },
    };
    Some(failure.get().map_or(result, |(answer, errno)| {
        memory::set_errno(errno as c_int);
        answer
    }))
}

/// Whether a call is worth taking to [`dispatch`] from a site.
pub fn is_wanted(number: c_long) -> bool {
    is_on_files(number)
        || matches!(
            number,
            libc::SYS_mmap
                | libc::SYS_munmap
                | libc::SYS_ioctl
                | libc::SYS_execve
                | libc::SYS_execveat
                | libc::SYS_exit_group
                | libc::SYS_prctl
                | libc::SYS_seccomp
                | libc::SYS_unshare
                | libc::SYS_umount2
                | libc::SYS_sigaltstack
                | libc::SYS_rt_sigaction
                | syscalls::FORK
                | syscalls::VFORK
        )
        || makes_own_threads(number)
}

/// Whether it is a call on files that libc makes for no other purpose, as it does `mmap` and `ioctl`.
pub fn is_on_files(number: c_long) -> bool {
    handler_of(number).is_some()
        && !matches!(
            number,
            libc::SYS_mmap
                | libc::SYS_ioctl
                | libc::SYS_execve
                | libc::SYS_execveat
                | libc::SYS_futex
                | libc::SYS_sigaltstack
                | libc::SYS_mlockall
        )
}

/// Whether code that makes this call may run in threads that libc has not set up.
pub fn makes_own_threads(number: c_long) -> bool {
    matches!(
        number,
        libc::SYS_clone | libc::SYS_clone3 | syscalls::SET_THREAD_POINTER
    )
}

/// Whether it sets an io_uring up.
pub fn makes_ring(number: c_long) -> bool {
    number == libc::SYS_io_uring_setup
}

/// Whether glibc carries POSIX AIO's requests out with it.
pub fn serves_requests(number: c_long) -> bool {
    matches!(
        number,
        libc::SYS_pread64
            | libc::SYS_pwrite64
            | libc::SYS_read
            | libc::SYS_write
            | libc::SYS_fsync
            | libc::SYS_fdatasync
    )
}

/// Whether it changes what descriptors stand for, or the program.
pub fn changes_process(number: c_long, second: usize) -> bool {
    match number {
        libc::SYS_fcntl => matches!(
            second as c_int,
            libc::F_DUPFD | libc::F_DUPFD_CLOEXEC | libc::F_SETFL
        ),
        syscalls::OPEN | syscalls::CREAT | libc::SYS_openat | libc::SYS_openat2 => true,
        libc::SYS_close
        | libc::SYS_close_range
        | libc::SYS_dup
        | syscalls::DUP2
        | libc::SYS_dup3 => true,
        libc::SYS_execve | libc::SYS_execveat | libc::SYS_exit_group => true,
        _ => false,
    }
}

/// Whether it is how another library carries out the call that an interposer is recording.
#[inline(always)]
pub fn is_recorded_already(number: c_long) -> bool {
    #[inline(never)]
    fn is_nested(number: c_long) -> bool {
        (is_on_files(number) || matches!(number, libc::SYS_mmap | libc::SYS_ioctl)) && is_in_call()
    }
    has_other_interposer() && is_nested(number)
}

/// Whether `syscall` passes its calls on to another library's.
pub fn is_shared() -> bool {
    NEXT.foreign().is_some()
}

/// Takes the place of `syscall`, with the program's arguments where they are.
type Handler = unsafe extern "C" fn(c_long, usize, usize, usize, usize, usize, usize) -> isize;

/// Makes a [`Handler`] of a body, which is an unsafe context as in `interpose!`. Each has a frame of
/// its own, since one that served all calls would be too large for the program's stack.
macro_rules! handler {
    (|$number:ident, [$($word:ident),+], $fd:ident, $real:ident| $body:expr) => {{
        #[allow(unused_variables, unused_unsafe, clippy::unnecessary_cast)]
        #[cfg_attr(not(test), unsafe(link_section = ".text.interposers"))]
        unsafe extern "C" fn handle($number: c_long, $($word: usize),+) -> isize {
            // SAFETY: see the macro's description.
            unsafe {
                let words = [$($word),+];
                let $real = || proceed($number, &words);
                let $fd = words[0] as c_int;
                ($body) as isize
            }
        }
        handle as Handler
    }};
}

/// Defines `handler_of` from the arms of a `match` on the number.
macro_rules! handlers {
    (|$number:ident, $words:tt, $fd:ident, $real:ident| $($calls:pat => $body:expr,)*) => {
        fn handler_of(number: c_long) -> Option<Handler> {
            match number {
                $($calls => Some(handler!(|$number, $words, $fd, $real| $body)),)*
                _ => None,
            }
        }
    };
}

/// # Safety
///
/// The arguments are valid for that system call.
#[inline(never)]
unsafe fn proceed(number: c_long, arguments @ &[a, b, c, d, e, f]: &[usize; 6]) -> isize {
    type Syscall = unsafe extern "C" fn(c_long, ...) -> isize;
    let other = (number & AT_SITE == 0).then(|| NEXT.foreign()).flatten();
    // SAFETY: that is the function's signature, and the caller vouches for the arguments.
    unsafe {
        if let Some(other) = other {
            return core::mem::transmute::<usize, Syscall>(other)(number, a, b, c, d, e, f);
        }
        let answer = match (number >> COPY_SHIFT, number & (AT_SITE - 1)) {
            (0, number) => sys::raw_syscall(number, *arguments),
            (copy, number) => originals::proceed(copy as usize - 1, number, arguments),
        };
        match answer {
            error @ -4095..0 => {
                memory::set_errno(-error as c_int);
                -1
            }
            result => result,
        }
    }
}

fn text(word: usize) -> *const c_char {
    word as *const c_char
}

handlers! {
    |number, [a, b, c, d, e, f], fd, real|
    libc::SYS_read => reading(Call::read, fd, At::READ, Some(c), real),
    libc::SYS_pread64 => reading(Call::pread64, fd, At::READ.offset(d as i64), Some(c), real),
    libc::SYS_readv => reading(Call::readv, fd, At::READ, None, real),
    libc::SYS_preadv => reading(Call::preadv, fd, At::READ.offset(d as i64), None, real),
    libc::SYS_preadv2 => reading(Call::preadv2, fd, At::READ.offset_or_position(d as i64), None, real),
    libc::SYS_write => writing(Call::write, fd, At::WRITE, Some(c), real),
    libc::SYS_pwrite64 => writing(Call::pwrite64, fd, At::WRITE.offset(d as i64), Some(c), real),
    libc::SYS_writev => writing(Call::writev, fd, At::WRITE, None, real),
    libc::SYS_pwritev => writing(Call::pwritev, fd, At::WRITE.offset(d as i64), None, real),
    libc::SYS_pwritev2 => writing(Call::pwritev2, fd, flagged_write(d as i64, f as c_int), None, real),
    libc::SYS_lseek => trace::seek(Call::lseek, fd, || real() as i64),

    syscalls::OPEN => open_or_create(Call::open, Path::new(text(a)), b as c_int, c as u32, || real() as c_int),
    syscalls::CREAT => {
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
        open_or_create(Call::creat, Path::new(text(a)), flags, b as u32, || real() as c_int)
    },
    libc::SYS_openat => {
        open_or_create(Call::openat, Path::At(fd, text(b)), c as c_int, d as u32, || real() as c_int)
    },
    libc::SYS_openat2 => open_with_rules(fd, text(b), c as _, || real() as c_int),
    libc::SYS_close => trace::close(Call::close, fd, || real() as c_int),
    libc::SYS_close_range => close_between(a as u32, b as u32, c as u32, || real() as c_int),
    libc::SYS_dup => trace::duplicate(Call::dup, fd, || real() as c_int),
    syscalls::DUP2 => replacing(Call::dup2, fd, b as c_int, || real() as c_int),
    libc::SYS_dup3 => replacing(Call::dup3, fd, b as c_int, || real() as c_int),
    libc::SYS_fcntl => control(Call::fcntl, fd, b as c_int, c, || real() as c_int),

    syscalls::STAT => on_path(Call::stat.into(), Path::new(text(a)), real),
    syscalls::LSTAT => on_path(Call::lstat.into(), Path::new(text(a)), real),
    libc::SYS_fstat => on_descriptor(Call::fstat.into(), fd, Extent::NONE, real),
    libc::SYS_newfstatat => stat_at(Call::fstatat, fd, text(b), d as c_int, real),
    libc::SYS_statx => stat_at(Call::statx, fd, text(b), c as c_int, real),
    libc::SYS_getdents64 => on_descriptor(Call::getdents64.into(), fd, Extent::NONE, real),
    libc::SYS_fsync => on_descriptor(Call::fsync.into(), fd, Extent::NONE, real),
    libc::SYS_fdatasync => on_descriptor(Call::fdatasync.into(), fd, Extent::NONE, real),
    libc::SYS_syncfs => on_descriptor(Call::syncfs.into(), fd, Extent::NONE, real),
    libc::SYS_ftruncate => on_descriptor(Call::ftruncate.into(), fd, Extent::new(-1, b as i64), real),
    libc::SYS_fallocate => on_descriptor(Call::fallocate.into(), fd, Extent::new(c as i64, d as i64), real),
    libc::SYS_sync_file_range => on_descriptor(Call::sync_file_range.into(), fd, Extent::new(b as i64, c as i64), real),
    libc::SYS_truncate => on_paths(Call::truncate.into(), Path::new(text(a)), None, Some(b as u64), real),
    syscalls::MKDIR => on_path(Call::mkdir.into(), Path::new(text(a)), real),
    libc::SYS_mkdirat => on_path(Call::mkdirat.into(), Path::At(fd, text(b)), real),
    syscalls::RMDIR => on_path(Call::rmdir.into(), Path::new(text(a)), real),
    syscalls::RENAME => renaming(Call::rename.into(), Path::new(text(a)), Path::new(text(b)), real),
    libc::SYS_renameat => {
        let new = Path::At(c as c_int, text(d));
        renaming(Call::renameat.into(), Path::At(fd, text(b)), new, real)
    },
    syscalls::UNLINK => on_path(Call::unlink.into(), Path::new(text(a)), real),
    libc::SYS_unlinkat => on_path((Call::unlinkat, removal(c as c_int)), Path::At(fd, text(b)), real),
    libc::SYS_renameat2 => {
        let new = Path::At(c as c_int, text(d));
        renaming(Call::renameat2.into(), Path::At(fd, text(b)), new, real)
    },

    syscalls::LINK => renaming(Call::link.into(), Path::new(text(a)), Path::new(text(b)), real),
    libc::SYS_linkat => renaming(Call::linkat.into(), Path::At(fd, text(b)), Path::At(c as c_int, text(d)), real),
    syscalls::SYMLINK => on_path(Call::symlink.into(), Path::new(text(b)), real),
    libc::SYS_symlinkat => on_path(Call::symlinkat.into(), Path::At(b as c_int, text(c)), real),

    syscalls::ACCESS => on_path(Call::access.into(), Path::new(text(a)), real),
    libc::SYS_faccessat => stat_at(Call::faccessat, fd, text(b), 0, real),
    libc::SYS_faccessat2 => stat_at(Call::faccessat, fd, text(b), d as c_int, real),
    syscalls::READLINK => on_path(Call::readlink.into(), Path::new(text(a)), real),
    libc::SYS_readlinkat => stat_at(Call::readlinkat, fd, text(b), 0, real),
    libc::SYS_statfs => on_path(Call::statfs.into(), Path::new(text(a)), real),
    libc::SYS_fstatfs => on_descriptor(Call::fstatfs.into(), fd, Extent::NONE, real),
    syscalls::CHMOD => on_path(Call::chmod.into(), Path::new(text(a)), real),
    libc::SYS_fchmod => on_descriptor(Call::fchmod.into(), fd, Extent::NONE, real),
    libc::SYS_fchmodat => set_at(Call::fchmodat, fd, text(b), 0, || real() as c_int),
    syscalls::CHOWN => on_path(Call::chown.into(), Path::new(text(a)), real),
    syscalls::LCHOWN => on_path(Call::lchown.into(), Path::new(text(a)), real),
    libc::SYS_fchown => on_descriptor(Call::fchown.into(), fd, Extent::NONE, real),
    libc::SYS_fchownat => set_at(Call::fchownat, fd, text(b), e as c_int, || real() as c_int),
    libc::SYS_utimensat => set_at(Call::utimensat, fd, text(b), d as c_int, || real() as c_int),
    libc::SYS_setxattr => on_path(Call::setxattr.into(), Path::new(text(a)), real),
    libc::SYS_lsetxattr => on_path(Call::lsetxattr.into(), Path::new(text(a)), real),
    libc::SYS_fsetxattr => on_descriptor(Call::fsetxattr.into(), fd, Extent::NONE, real),
    libc::SYS_getxattr => on_path(Call::getxattr.into(), Path::new(text(a)), real),
    libc::SYS_lgetxattr => on_path(Call::lgetxattr.into(), Path::new(text(a)), real),
    libc::SYS_fgetxattr => on_descriptor(Call::fgetxattr.into(), fd, Extent::NONE, real),
    libc::SYS_listxattr => on_path(Call::listxattr.into(), Path::new(text(a)), real),
    libc::SYS_llistxattr => on_path(Call::llistxattr.into(), Path::new(text(a)), real),
    libc::SYS_flistxattr => on_descriptor(Call::flistxattr.into(), fd, Extent::NONE, real),
    libc::SYS_removexattr => on_path(Call::removexattr.into(), Path::new(text(a)), real),
    libc::SYS_lremovexattr => on_path(Call::lremovexattr.into(), Path::new(text(a)), real),
    libc::SYS_fremovexattr => on_descriptor(Call::fremovexattr.into(), fd, Extent::NONE, real),
    libc::SYS_flock => on_descriptor(Call::flock.into(), fd, Extent::NONE, real),
    libc::SYS_fadvise64 => on_descriptor(Call::posix_fadvise.into(), fd, Extent::new(b as i64, c as i64), real),
    libc::SYS_readahead => on_descriptor(Call::readahead.into(), fd, Extent::new(b as i64, c as i64), real),

    libc::SYS_copy_file_range => copying(Call::copy_file_range, [(fd, b as _), (c as c_int, d as _)], e, real),
    libc::SYS_splice => copying(Call::splice, [(fd, b as _), (c as c_int, d as _)], e, real),
    libc::SYS_ioctl => match u64::from(b as u32) {
        libc::FICLONE | libc::FICLONERANGE => device_control(Call::ioctl, fd, b as u64, c, || real() as c_int) as isize,
        _ => real(),
    },
    libc::SYS_sendfile => copying(Call::sendfile, [(b as c_int, c as _), (fd, null())], d, real),

    libc::SYS_mmap => mapping(Call::mmap, d as c_int, e as c_int, (a, f as i64, b), real),

    libc::SYS_io_submit => aio::kernel_submit(c as _, b as isize, real),
    libc::SYS_io_getevents | syscalls::IO_PGETEVENTS => aio::kernel_events(d as _, aio::for_requests(real)),
    libc::SYS_io_uring_setup => io_uring::set_up(b as _, real),
    libc::SYS_io_uring_register => io_uring::register(fd, b as u32, c, d as u32, real),
    libc::SYS_io_uring_enter => io_uring::enter(fd, b as u32, c as u32, d as u32, real),

    libc::SYS_execveat => {
        let program = processes::Program::Path(Path::At(fd, text(b)));
        processes::exec(program, c as _, d as _, |envp| {
            proceed(number, &[a, b, c, envp as usize, e, 0]) as c_int
        })
    },
    libc::SYS_execve => {
        let program = processes::Program::Path(Path::new(text(a)));
        processes::exec(program, b as _, c as _, |envp| {
            proceed(number, &[a, b, envp as usize, 0, 0, 0]) as c_int
        })
    },
    libc::SYS_futex => waits::for_others(|| true, real),
    libc::SYS_sigaltstack => sampling::changing_stack(a as _, b as _, || real() as c_int),
    libc::SYS_mlockall => locking::lock_all(a as c_int, || real() as c_int),
}

/// Prepares for a call that is not recorded. Without a handler, it is passed on untouched.
#[inline(never)]
fn notice(number: c_long, [a, b, c]: [usize; 3]) -> Option<Handler> {
    match number {
        libc::SYS_prctl => sandbox::before_prctl(a as c_int, b, c),
        libc::SYS_seccomp => sandbox::before_seccomp(a as u32, b as u32, c),
        libc::SYS_exit_group => kernel_counts::note_end(),
        libc::SYS_munmap => before_unmapping(a, b),
        libc::SYS_rt_sigaction => sampling::before_raw_action(a as c_int, b),
        syscalls::SET_THREAD_POINTER => crate::sites::stop(),
        libc::SYS_umount2 => before_unmounting(),
        libc::SYS_unshare => before_unshare(a as c_int),
        syscalls::FORK | syscalls::VFORK | libc::SYS_clone | libc::SYS_clone3 => {
            let (flags, stack) = match number {
                syscalls::FORK => (0, 0),
                syscalls::VFORK => (libc::CLONE_VM as u64, 0),
                libc::SYS_clone => (a as u64, b as u64),
                // SAFETY: that is how `struct clone_args` begins, and any bytes are integers.
                _ => unsafe { memory::read(a as *const [u64; 6]) }
                    .map_or((0, 0), |it| (it[0], it[5])),
            };
            files::before_clone(flags, false);
            if stack == 0 && flags & (libc::CLONE_VM | libc::CLONE_SETTLS) as u64 == 0 {
                return Some(handler!(|number, [a, b, c, d, e, f], fd, real| {
                    processes::forking(|| real() as c_int)
                }));
            }
            // The child could not return through this library's frames.
            files::note_sharing();
        }
        _ => {}
    }
    None
}
