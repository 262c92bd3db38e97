//! Which C library this process runs on.

use std::ffi::CStr;

/// The version of glibc, such as `2.36`.
pub fn glibc_version() -> String {
    // SAFETY: the function gives a C string that lasts for ever.
    let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
    version.to_string_lossy().into_owned()
}
