//! The arguments and environment that the kernel gave the program.
//!
//! They are read from the initial stack, because the first I/O can come before libc has set
//! `environ`.

use core::ffi::{CStr, c_char};

/// Holds the session in a program whose parent passed it no Wakeline variables. The library
/// removes it, and itself from `LD_PRELOAD`, so that the program sees the environment it was given.
pub const INJECTED_VARIABLE: &str = "WAKELINE_INJECTED";

/// A null-terminated array of C strings, such as `argv`.
pub type Strings = *const *const c_char;

unsafe extern "C" {
    /// Set by the dynamic loader to the address of `argc`.
    static __libc_stack_end: *const usize;
}

/// The program's `argv`.
pub fn arguments() -> Strings {
    // SAFETY: the loader sets the variable before any other code runs, and `argv` follows `argc`.
    unsafe { __libc_stack_end.add(1).cast() }
}

/// The program's `envp`.
pub fn environment() -> Strings {
    // SAFETY: `envp` follows the `argc` arguments and their terminator.
    unsafe { arguments().add(*__libc_stack_end + 1) }
}

/// The strings of an array. A null array has none.
///
/// # Safety
///
/// `array` is null or a valid [`Strings`] that is unchanged while the result is used.
pub unsafe fn strings<'a>(array: Strings) -> impl Iterator<Item = &'a [u8]> + Clone {
    (0..).map_while(move |index| {
        // SAFETY: the caller's promise; iteration stops at the terminator.
        unsafe {
            let string = array.as_ref().map(|_| *array.add(index))?;
            (!string.is_null()).then(|| CStr::from_ptr(string).to_bytes())
        }
    })
}

/// The value in an environment entry, if the entry has this name.
pub fn value_of<'a>(entry: &'a [u8], name: &str) -> Option<&'a [u8]> {
    entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// Looks up a variable, as `getenv` would.
///
/// # Safety
///
/// As for [`strings`].
pub unsafe fn variable<'a>(environment: Strings, name: &str) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { strings(environment) }.find_map(|entry| value_of(entry, name))
}
