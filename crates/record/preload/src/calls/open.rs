//! Opening files.
//!
//! The optional mode of `open` is declared as a fixed argument. It travels in the same register,
//! and is passed on whatever the flags are.

use core::ffi::{c_char, c_int, c_uint, c_void};

use libc::{O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY, mode_t};
use wakeline_spool_format::Call;

use crate::files::Path;
use crate::memory;
use crate::trace::{self, Naming};

#[inline(always)]
pub fn open_path(call: Call, path: Path, flags: c_int, real: impl FnOnce() -> c_int) -> c_int {
    trace::open(call, path, (flags, None), Naming::Given, real)
}

/// For a function that takes the permissions of a new file.
#[inline(always)]
pub fn open_or_create(
    call: Call,
    path: Path,
    flags: c_int,
    mode: mode_t,
    real: impl FnOnce() -> c_int,
) -> c_int {
    trace::open(call, path, (flags, Some(mode)), Naming::Given, real)
}

/// An `openat2`. `how` points to its flags, mode and rules of resolution.
#[inline(always)]
pub fn open_with_rules(
    directory: c_int,
    mut path: *const c_char,
    how: *const [u64; 3],
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: any bytes are valid integers.
    let [flags, mode, rules] = unsafe { memory::read(how) }.unwrap_or_default();
    let mut naming = Naming::Given;
    // The folder is then the root, for the path and for the symbolic links on it.
    if rules & libc::RESOLVE_IN_ROOT != 0 {
        // SAFETY: it is an argument of the call in progress.
        let given = unsafe { memory::string(path, libc::PATH_MAX as usize) }.unwrap_or_default();
        path = path.wrapping_add(given.iter().take_while(|byte| **byte == b'/').count());
        naming = Naming::Kernel;
    }
    let (path, asked) = (
        Path::At(directory, path),
        (flags as c_int, Some(mode as u32)),
    );
    trace::open(Call::openat2, path, asked, naming, real)
}

#[inline(always)]
fn temporary(
    call: Call,
    template: *mut c_char,
    flags: c_int,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let flags = flags | O_RDWR | O_CREAT | O_EXCL;
    trace::open(
        call,
        Path::new(template),
        (flags, None),
        Naming::Template,
        real,
    )
}

record! {
    open | open64 | __open | __open64 (path: *const c_char, flags: c_int, mode: mode_t) -> c_int
        = |call, real| open_or_create(call, Path::new(path), flags, mode, real);
    __open_2 | __open64_2 (path: *const c_char, flags: c_int) -> c_int
        = |call, real| open_path(call, Path::new(path), flags, real);
    openat | openat64 (directory: c_int, path: *const c_char, flags: c_int, mode: mode_t) -> c_int
        = |call, real| open_or_create(call, Path::At(directory, path), flags, mode, real);
    __openat_2 | __openat64_2 (directory: c_int, path: *const c_char, flags: c_int) -> c_int
        = |call, real| open_path(call, Path::At(directory, path), flags, real);
    creat | creat64 (path: *const c_char, mode: mode_t) -> c_int
        = |call, real| open_or_create(call, Path::new(path), O_WRONLY | O_CREAT | O_TRUNC, mode, real);
    shm_open (name: *const c_char, flags: c_int, mode: mode_t) -> c_int
        = |call, real| open_or_create(call, Path::Within(b"/dev/shm", name), flags, mode, real);

    mkstemp | mkstemp64 (template: *mut c_char) -> c_int
        = |call, real| temporary(call, template, 0, real);
    mkostemp | mkostemp64 (template: *mut c_char, flags: c_int) -> c_int
        = |call, real| temporary(call, template, flags, real);
    mkstemps | mkstemps64 (template: *mut c_char, suffix: c_int) -> c_int
        = |call, real| temporary(call, template, 0, real);
    mkostemps | mkostemps64 (template: *mut c_char, suffix: c_int, flags: c_int) -> c_int
        = |call, real| temporary(call, template, flags, real);

    memfd_create (name: *const c_char, flags: c_uint) -> c_int
        = |call, real| trace::open(call, Path::Within(b"/memfd:", name), (O_RDWR, None), Naming::Kernel, real);
    open_by_handle_at (mount: c_int, handle: *mut c_void, flags: c_int) -> c_int
        = |call, real| trace::open(call, Path::At(mount, c"".as_ptr()), (flags, None), Naming::Kernel, real);
}

interpose! {
    openat2 (directory: c_int, path: *const c_char, how: *const [u64; 3], bytes: usize) -> c_int
        = |next| open_with_rules(directory, path, how, || next(directory, path, how, bytes));
}
