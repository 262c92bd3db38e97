//! libc's `syscall`, through which libaio, Rust's standard library and others reach the kernel.

use core::ffi::{c_char, c_int, c_long};
use core::ptr::null;

use wakeline_shard::{Call, Op};

use super::copy::{copying, device_control};
use super::descriptors::{before_unshare, close_between, control};
use super::mapping::{is_mapping, mapping};
use super::names::{removal, renaming};
use super::open::{open_or_create, open_with_rules};
use super::transfer::{flagged_write, reading, writing};
use super::{aio, io_uring, locking};
use crate::files::{self, At, Path};
use crate::link::{Next, Reply, Variadic};
use crate::trace::{self, Extent, on_descriptor, on_path, on_paths, stat_at};
use crate::{memory, processes, sandbox};

static NEXT: Next = Next::new("syscall", "");

const SYS_IO_PGETEVENTS: c_long = 333;

variadic!(
    syscall = |arguments| match Variadic::get(arguments, 0) as c_long {
        // By far the commonest.
        libc::SYS_futex => Reply::forward(NEXT.address()),
        number => {
            let arguments = core::array::from_fn(|index| Variadic::get(arguments, index + 1));
            dispatch(number, arguments).map_or_else(|| Reply::forward(NEXT.address()), Reply::value)
        }
    }
);

/// Makes and records the call, or returns `None` to have it passed on untouched.
///
/// # Safety
///
/// The arguments are the program's own for that system call.
#[inline(never)]
unsafe fn dispatch(number: c_long, arguments: [usize; 6]) -> Option<isize> {
    type Syscall = unsafe extern "C" fn(c_long, ...) -> isize;
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: that is the function's signature, and the caller vouches for the arguments.
    let with = |arguments: [usize; 6]| unsafe {
        let [a, b, c, d, e, f] = arguments;
        core::mem::transmute::<usize, Syscall>(NEXT.address())(number, a, b, c, d, e, f)
    };
    // One shape for every arm keeps the library small.
    let real: &dyn Fn() -> isize = &|| with(arguments);
    let real_int = || real() as c_int;
    let (fd, text) = (a as c_int, |word: usize| word as *const c_char);
    let (path, path_at) = (Path::new(text(a)), Path::At(fd, text(b)));
    let on_fd = |call, op, extent| on_descriptor((call, op), fd, extent, real);
    let read = |call, at, bytes| reading(call, fd, at, bytes, real);
    let write = |call, at, bytes| writing(call, fd, at, bytes, real);
    Some(match number {
        libc::SYS_read => read(Call::read, At::READ, Some(c)),
        libc::SYS_pread64 => read(Call::pread64, At::READ.offset(d as i64), Some(c)),
        libc::SYS_readv => read(Call::readv, At::READ, None),
        libc::SYS_preadv => read(Call::preadv, At::READ.offset(d as i64), None),
        libc::SYS_preadv2 => read(Call::preadv2, At::READ.offset_or_position(d as i64), None),
        libc::SYS_write => write(Call::write, At::WRITE, Some(c)),
        libc::SYS_pwrite64 => write(Call::pwrite64, At::WRITE.offset(d as i64), Some(c)),
        libc::SYS_writev => write(Call::writev, At::WRITE, None),
        libc::SYS_pwritev => write(Call::pwritev, At::WRITE.offset(d as i64), None),
        libc::SYS_pwritev2 => write(Call::pwritev2, flagged_write(d as i64, f as c_int), None),
        libc::SYS_lseek => trace::seek(Call::lseek, fd, || real() as i64) as isize,

        libc::SYS_open => open_or_create(Call::open, path, b as c_int, c as u32, real_int) as isize,
        libc::SYS_creat => {
            let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
            open_or_create(Call::creat, path, flags, b as u32, real_int) as isize
        }
        libc::SYS_openat => {
            open_or_create(Call::openat, path_at, c as c_int, d as u32, real_int) as isize
        }
        libc::SYS_openat2 => open_with_rules(fd, text(b), c as _, real_int) as isize,
        libc::SYS_close => trace::close(Call::close, fd, real_int) as isize,
        libc::SYS_close_range => close_between(a as u32, b as u32, c as u32, real_int) as isize,
        libc::SYS_dup => trace::duplicate(Call::dup, fd, real_int) as isize,
        libc::SYS_dup2 => trace::duplicate(Call::dup2, fd, real_int) as isize,
        libc::SYS_dup3 => trace::duplicate(Call::dup3, fd, real_int) as isize,
        libc::SYS_fcntl => control(Call::fcntl, fd, b as c_int, c, real_int) as isize,

        libc::SYS_stat => on_path((Call::stat, Op::Stat), path, real),
        libc::SYS_lstat => on_path((Call::lstat, Op::Stat), path, real),
        libc::SYS_fstat => on_fd(Call::fstat, Op::Stat, Extent::NONE),
        libc::SYS_newfstatat => stat_at(Call::fstatat, fd, text(b), d as c_int, real),
        libc::SYS_statx => stat_at(Call::statx, fd, text(b), c as c_int, real),
        libc::SYS_getdents64 => on_fd(Call::getdents64, Op::Readdir, Extent::NONE),
        libc::SYS_fsync => on_fd(Call::fsync, Op::Sync, Extent::NONE),
        libc::SYS_fdatasync => on_fd(Call::fdatasync, Op::Sync, Extent::NONE),
        libc::SYS_syncfs => on_fd(Call::syncfs, Op::Sync, Extent::NONE),
        libc::SYS_ftruncate => on_fd(Call::ftruncate, Op::Truncate, Extent::new(-1, b as i64)),
        libc::SYS_fallocate => on_fd(
            Call::fallocate,
            Op::Allocate,
            Extent::new(c as i64, d as i64),
        ),
        libc::SYS_sync_file_range => on_fd(
            Call::sync_file_range,
            Op::Sync,
            Extent::new(b as i64, c as i64),
        ),
        libc::SYS_truncate => on_paths(
            (Call::truncate, Op::Truncate),
            path,
            None,
            Some(b as u64),
            real,
        ),
        libc::SYS_mkdir => on_path((Call::mkdir, Op::Mkdir), path, real),
        libc::SYS_mkdirat => on_path((Call::mkdirat, Op::Mkdir), path_at, real),
        libc::SYS_rmdir => on_path((Call::rmdir, Op::Rmdir), path, real),
        libc::SYS_rename => renaming((Call::rename, Op::Rename), path, Path::new(text(b)), real),
        libc::SYS_renameat => {
            let new = Path::At(c as c_int, text(d));
            renaming((Call::renameat, Op::Rename), path_at, new, real)
        }
        libc::SYS_unlink => on_path((Call::unlink, Op::Unlink), path, real),
        libc::SYS_unlinkat => on_path((Call::unlinkat, removal(c as c_int)), path_at, real),
        libc::SYS_renameat2 => {
            let new = Path::At(c as c_int, text(d));
            renaming((Call::renameat2, Op::Rename), path_at, new, real)
        }

        libc::SYS_copy_file_range | libc::SYS_splice => {
            let call = if number == libc::SYS_splice {
                Call::splice
            } else {
                Call::copy_file_range
            };
            copying(call, [(fd, b as _), (c as c_int, d as _)], e, real)
        }
        libc::SYS_ioctl if matches!(u64::from(b as u32), libc::FICLONE | libc::FICLONERANGE) => {
            device_control(Call::ioctl, fd, b as u64, c, real_int) as isize
        }
        libc::SYS_sendfile => copying(
            Call::sendfile,
            [(b as c_int, c as _), (fd, null())],
            d,
            real,
        ),

        // tcmalloc defines `mmap` this way, and may be ahead of this library.
        libc::SYS_mmap if !is_mapping(e as c_int) => {
            mapping(Call::mmap, d as c_int, e as c_int, (f as i64, b), real)
        }

        libc::SYS_io_submit => aio::kernel_submit(c as _, b as isize, real),
        // SAFETY: the result is the number of events written there.
        libc::SYS_io_getevents | SYS_IO_PGETEVENTS => unsafe { aio::kernel_events(d as _, real()) },
        libc::SYS_io_uring_setup => io_uring::notice(real_int()) as isize,

        libc::SYS_execveat => {
            let program = processes::Program::Path(path_at);
            processes::exec(program, c as _, d as _, |envp| {
                with([a, b, c, envp as usize, e, 0]) as c_int
            }) as isize
        }
        libc::SYS_execve => {
            let program = processes::Program::Path(path);
            processes::exec(program, b as _, c as _, |envp| {
                with([a, b, envp as usize, 0, 0, 0]) as c_int
            }) as isize
        }
        libc::SYS_mlockall => locking::lock_all(a as c_int, real_int) as isize,
        libc::SYS_prctl => {
            sandbox::before_prctl(a as c_int, b, c);
            return None;
        }
        libc::SYS_seccomp => {
            sandbox::before_seccomp(a as u32, b as u32, c);
            return None;
        }
        libc::SYS_fork | libc::SYS_vfork | libc::SYS_clone | libc::SYS_clone3 => {
            let (flags, stack) = match number {
                libc::SYS_fork => (0, 0),
                libc::SYS_vfork => (libc::CLONE_VM as u64, 0),
                libc::SYS_clone => (a as u64, b as u64),
                // SAFETY: that is how `struct clone_args` begins, and any bytes are integers.
                _ => unsafe { memory::read(a as *const [u64; 6]) }
                    .map_or((0, 0), |it| (it[0], it[5])),
            };
            files::before_clone(flags);
            if stack != 0 || flags & (libc::CLONE_VM | libc::CLONE_SETTLS) as u64 != 0 {
                // The child could not return through this library's frames.
                files::note_sharing();
                return None;
            }
            processes::forking(real_int) as isize
        }
        libc::SYS_unshare => {
            before_unshare(a as c_int);
            return None;
        }
        _ => return None,
    })
}
