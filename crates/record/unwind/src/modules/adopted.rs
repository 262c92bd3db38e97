//! Modules that no loader knows of, and the tables that a program's headers do not lead to.

use core::ffi::CStr;
use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use libc::Elf64_Phdr;
use wakeline_pclntab::Table;

use super::{LoadedModule, list};
use crate::heap;

static HAS_ADOPTED: AtomicBool = AtomicBool::new(false);
static GO_TABLE: AtomicPtr<Table<'static>> = AtomicPtr::new(ptr::null_mut());

impl LoadedModule {
    /// # Safety
    /// The arguments describe an object that stays loaded.
    pub unsafe fn lasting(
        bias: u64,
        name: &'static CStr,
        headers: &'static [Elf64_Phdr],
    ) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::new(bias, name.as_ptr(), headers) }
    }
}

/// In a process that has no dynamic loader, and still one thread: says which modules there are.
pub fn adopt_modules(modules: impl Iterator<Item = LoadedModule>) {
    modules.for_each(|module| _ = list::enter(&module));
    list::never_lock();
    HAS_ADOPTED.store(true, Ordering::Relaxed);
}

pub(crate) fn has_adopted_modules() -> bool {
    HAS_ADOPTED.load(Ordering::Relaxed)
}

/// Has the walk use Go's table for code that has no other.
pub fn adopt_go_table(table: Table<'static>) -> Option<()> {
    let place = heap::allocate(1)?;
    // SAFETY: the block is new.
    unsafe { place.write(table) };
    GO_TABLE.store(place.as_ptr(), Ordering::Release);
    Some(())
}

/// The table that [`adopt_go_table`] was given.
pub fn go_table() -> Option<&'static Table<'static>> {
    // SAFETY: the pointer is null, or to a block that is never freed.
    unsafe { GO_TABLE.load(Ordering::Acquire).as_ref() }
}
