//! Letting AddressSanitizer start behind this library.
//!
//! Its runtime exits unless it is the first library that `dl_iterate_phdr` lists. The option that
//! turns the check off would have to be put in the program's environment or in place of its own
//! default options, so this library leaves itself out of that one listing instead.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicBool, Ordering};

use libc::dl_phdr_info;

use super::elf::from_own_object;
use super::lookup::own_path;

type Visitor = unsafe extern "C" fn(*mut dl_phdr_info, usize, *mut c_void) -> c_int;

static STARTED: AtomicBool = AtomicBool::new(false);

/// The runtime starts before this library's constructor, and later needs every module for reports.
pub fn stop_hiding() {
    STARTED.store(true, Ordering::Relaxed);
}

fn is_startup_check(visitor: Visitor) -> bool {
    const RUNTIMES: [&[u8]; 2] = [b"libasan.so", b"libclang_rt.asan"];
    !STARTED.load(Ordering::Relaxed)
        && from_own_object().nth(1).is_some_and(|next| {
            let name = next.name().rsplit(|byte| *byte == b'/').next();
            let is_named = |runtime| name.is_some_and(|name| name.starts_with(runtime));
            RUNTIMES.into_iter().any(is_named) && next.has_function(visitor as usize)
        })
}

unsafe extern "C" fn visit_others(
    info: *mut dl_phdr_info,
    size: usize,
    inner: *mut c_void,
) -> c_int {
    // SAFETY: `inner` is the pair made below, and `info` is the loader's own.
    unsafe {
        let (visitor, data) = *inner.cast::<(Visitor, *mut c_void)>();
        match (*info).dlpi_name.cast() == own_path().as_ptr() {
            true => 0,
            false => visitor(info, size, data),
        }
    }
}

interpose! {
    dl_iterate_phdr (visitor: Visitor, data: *mut c_void) -> c_int = |next| {
        // The code that a sample interrupted may be half-way through taking the loader's lock.
        if crate::sampling::is_in_handler() {
            return 0;
        }
        let mut inner = (visitor, data);
        match is_startup_check(visitor) {
            true => next(visit_others, (&raw mut inner).cast()),
            false => next(visitor, data),
        }
    };
}
