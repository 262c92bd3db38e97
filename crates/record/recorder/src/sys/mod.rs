//! System calls made directly, so that they neither re-enter an interposer nor change `errno`.

mod permission;
mod side_stack;

use core::ffi::{CStr, c_int};
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

pub(crate) use permission::forbid;
pub use permission::{OWN_CALLS, allowed};
pub use side_stack::without_signals;
pub use wakeline_arch::{cycles, prefetch_for_write, raw_syscall};
pub use wakeline_unwind::page_size;

/// Bytes that the kernel counts as read although the program did not ask for them. The recorder's
/// own are added here.
pub static DISCOUNTED_READS: AtomicU64 = AtomicU64::new(0);

/// Makes a system call that returns a count or an address, or else an error number. Unless it is
/// [`allowed`], it fails without being made.
///
/// # Safety
///
/// The arguments are valid for that call.
#[inline(always)]
pub unsafe fn call<const N: usize>(number: i64, given: [usize; N]) -> Result<usize, c_int> {
    if !allowed() {
        return Err(libc::EPERM);
    }
    let mut arguments = [0; 6];
    arguments[..N].copy_from_slice(&given);
    // SAFETY: the caller's promise.
    match unsafe { raw_syscall(number, arguments) } {
        error @ -4095..0 => Err(-error as c_int),
        value => {
            if matches!(number, libc::SYS_read | libc::SYS_pread64) {
                DISCOUNTED_READS.fetch_add(value as u64, Ordering::Relaxed);
            }
            Ok(value as usize)
        }
    }
}

fn id(number: i64) -> u32 {
    // SAFETY: only used for calls without arguments or effects.
    unsafe { call(number, []) }.unwrap_or(0) as u32
}

/// The process id.
pub fn pid() -> u32 {
    id(libc::SYS_getpid)
}

/// The parent's process id.
pub fn parent_pid() -> u32 {
    id(libc::SYS_getppid)
}

/// The thread id.
pub fn tid() -> u32 {
    id(libc::SYS_gettid)
}

/// The process's soft limit on a resource.
pub fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = [libc::RLIM_INFINITY; 2];
    let arguments = [0, resource as usize, 0, limit.as_mut_ptr() as usize];
    // SAFETY: an `rlimit` is two such numbers, and no limit is set.
    let _ = unsafe { call(libc::SYS_prlimit64, arguments) };
    limit[0]
}

/// Maps zeroed private memory, which costs nothing until it is touched.
pub fn map_zeroed(bytes: usize) -> Option<NonNull<u8>> {
    allowed().then(|| wakeline_unwind::heap::map(bytes))?
}

/// Has `place` point to `bytes` of zeroed memory, unless it points somewhere or there is none.
#[cold]
pub fn map_once<T>(place: &AtomicPtr<T>, bytes: usize) {
    let (none, order) = (core::ptr::null_mut(), Ordering::Acquire);
    if place.load(order).is_null()
        && let Some(fresh) = map_zeroed(bytes).map(NonNull::as_ptr)
        && (place.compare_exchange(none, fresh.cast(), Ordering::AcqRel, order)).is_err()
    {
        // SAFETY: mapped above, and never shared.
        unsafe { unmap(fresh, bytes) };
    }
}

/// Removes a mapping.
///
/// # Safety
///
/// The range is ours, and is not used again.
pub unsafe fn unmap(address: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    let _ = unsafe { call(libc::SYS_munmap, [address as usize, bytes]) };
}

/// The attributes of `path`, or of `directory` itself if `path` is empty.
pub fn stat_at(directory: c_int, path: &CStr) -> Option<libc::stat> {
    let mut stat = MaybeUninit::<libc::stat>::uninit();
    let out = stat.as_mut_ptr() as usize;
    // SAFETY: the path is terminated, and the kernel fills the whole structure on success.
    unsafe {
        match path.is_empty() {
            true => call(libc::SYS_fstat, [directory as usize, out]),
            false => call(
                libc::SYS_newfstatat,
                [directory as usize, path.as_ptr() as usize, out, 0],
            ),
        }
        .ok()?;
        Some(stat.assume_init())
    }
}

/// Reads a symbolic link, and returns its length: that of `buffer` if it may not have fitted.
pub fn read_link(path: &CStr, buffer: &mut [u8]) -> Option<usize> {
    let arguments = wakeline_arch::path_arguments(
        path.as_ptr().cast(),
        [buffer.as_mut_ptr() as usize, buffer.len()],
    );
    // SAFETY: the path is terminated, and the buffer's length is given.
    unsafe { call(wakeline_arch::SYS_READLINK, arguments) }.ok()
}

/// Reads the start of a file, and returns how many bytes that was.
pub fn read_file(path: &CStr, buffer: &mut [u8]) -> Option<usize> {
    let (address, length) = (buffer.as_mut_ptr() as usize, buffer.len());
    with_file(libc::AT_FDCWD, path, libc::O_RDONLY, |file| {
        // SAFETY: the buffer's length is given.
        unsafe { call(libc::SYS_read, [file, address, length]) }.ok()
    })
}

/// Opens `path` for as long as `work` takes.
pub fn with_file<T>(
    directory: c_int,
    path: &CStr,
    access: c_int,
    work: impl FnOnce(usize) -> Option<T>,
) -> Option<T> {
    let flags = (access | libc::O_CLOEXEC) as usize;
    let arguments = [directory as usize, path.as_ptr() as usize, flags];
    // SAFETY: the path is terminated.
    let descriptor = unsafe { call(libc::SYS_openat, arguments) }.ok()?;
    let result = work(descriptor);
    // SAFETY: the descriptor was opened above.
    let _ = unsafe { call(libc::SYS_close, [descriptor]) };
    result
}
