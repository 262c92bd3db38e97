//! One object in the loader's list.

use core::ffi::{CStr, c_char, c_void};

use wakeline_unwind::Exports;

/// The public part of the loader's `struct link_map`.
#[repr(C)]
pub struct LinkMap {
    bias: usize,
    name: *const c_char,
    pub dynamic: *const c_void,
    pub next: *const LinkMap,
}

impl LinkMap {
    pub fn name(&self) -> &[u8] {
        // SAFETY: the loader gives every object a name, if only an empty one.
        unsafe { CStr::from_ptr(self.name) }.to_bytes()
    }

    pub fn is_libc(&self) -> bool {
        self.name().ends_with(b"/libc.so.6")
    }

    /// Whether a shared library has this function. Linkers put code before the dynamic section.
    pub fn has_function(&self, address: usize) -> bool {
        (self.bias..self.dynamic.addr()).contains(&address)
    }

    /// The address of `name`: of that version, or of the default one if `version` is empty.
    pub fn lookup(&self, name: &str, version: &str) -> Option<usize> {
        // SAFETY: an object stays loaded for as long as its link map exists.
        unsafe { Exports::new(self.bias, self.dynamic) }.lookup(name, version)
    }
}
