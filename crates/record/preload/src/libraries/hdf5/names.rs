//! The names of objects, put together from the program's arguments: HDF5 may search the file for one.

use core::ffi::CStr;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{note, sys};
use wakeline_spool_format::{ANONYMOUS, ObjectDescription, ProcessEvent, is_anonymous};

use super::super::handles::Handle;
use crate::files::LeasedText;

/// # Safety
///
/// `name` is the address of a C string.
pub unsafe fn joined(parent: &Handle, name: usize) -> Option<LeasedText> {
    // SAFETY: the caller's promise.
    let (name, mut full) = (
        unsafe { CStr::from_ptr(name as _) }.to_bytes(),
        LeasedText::new()?,
    );
    if !name.starts_with(b"/") {
        parent.with_description(|_, parent| _ = full.push(parent.name))?;
    }
    let parts = name.split(|byte| *byte == b'/');
    for part in parts.filter(|it| !matches!(*it, [] | b".")) {
        full.push(b"/").push(part);
    }
    Some(full)
}

/// A stand-in that no other object on this host has.
pub fn anonymous() -> Option<LeasedText> {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let mut name = LeasedText::new()?;
    name.push(ANONYMOUS)
        .push_number(sys::pid().into(), 10)
        .push(b".");
    name.push_number(COUNT.fetch_add(1, Relaxed), 10).push(b")");
    Some(name)
}

/// Gives an anonymous dataset its name, for its earlier calls too. h5py writes an array that is
/// assigned to a name before it links it.
///
/// # Safety
///
/// `name` is the address of a C string.
pub unsafe fn link(object: &Handle, parent: &Handle, name: usize) -> Option<()> {
    // SAFETY: the caller's promise.
    let name = unsafe { joined(parent, name) }?;
    object.with_description(|path, it| {
        let (before, name) = (it.name, name.as_bytes());
        if is_anonymous(before) {
            note(&ProcessEvent::Linked { path, before, name });
            object.describe(path, &ObjectDescription { name, ..it });
        }
    })
}
