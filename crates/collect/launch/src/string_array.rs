//! Arguments and variables in the form that `exec` takes.

use std::ffi::{CString, c_char};
use std::io;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A null-terminated array of C strings.
pub(crate) struct StringArray {
    pointers: Vec<AtomicPtr<c_char>>,
    _strings: Vec<CString>,
}

impl StringArray {
    pub fn new(items: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Self> {
        let strings = items.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr().cast_mut());
        let pointers = pointers.chain([std::ptr::null_mut()]).map(AtomicPtr::new);
        Ok(Self {
            pointers: pointers.collect(),
            _strings: strings,
        })
    }

    pub fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr().cast()
    }

    /// Replaces the first string without allocating.
    pub fn set_first(&self, string: *const c_char) {
        self.pointers[0].store(string.cast_mut(), Ordering::SeqCst);
    }
}
