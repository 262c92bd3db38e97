//! Writing to the tables of loaded objects, which the loader may have made read-only.

use core::ffi::c_int;
use core::ops::Range;

use wakeline_recorder::sys::{self, page_size};

/// Runs `change` with `bytes` writable, and leaves their pages as they were.
///
/// # Safety
///
/// The bytes belong to a loaded object, and all have the same protection.
pub unsafe fn while_writable(bytes: Range<usize>, change: impl FnOnce()) -> Option<()> {
    if is_writable(bytes.start) {
        change();
        return Some(());
    }
    let module = wakeline_unwind::find_module(bytes.start as u64);
    // A mapping that is changed in part stays in parts, and a module's file is found by its first whole one.
    let first = module.as_ref().map(|module| module.first_mapping());
    let first = first.map(|(start, end)| start as usize..end as usize);
    let bytes = first
        .filter(|it| it.start <= bytes.start && bytes.end <= it.end)
        .unwrap_or(bytes);
    const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
    let code = module.filter(|module| module.has_code_at(bytes.start as u64));
    let usual = code.map_or(libc::PROT_READ, |module| {
        wakeline_arch::code_protection(|| module.note(b"GNU\0", NT_GNU_PROPERTY_TYPE_0))
    });
    let start = bytes.start / page_size() * page_size();
    let protect = |protection: c_int| {
        let arguments = [start, bytes.end - start, protection as usize];
        // SAFETY: the pages lose no permission, and go back to what they were.
        unsafe { sys::call(libc::SYS_mprotect, arguments) }.ok()
    };
    protect(usual | libc::PROT_WRITE)?;
    change();
    protect(usual);
    Some(())
}

/// # Safety
///
/// `place` belongs to a loaded object, whose users are as well served by `value`.
pub unsafe fn overwrite<T>(place: *mut T, value: T) -> Option<()> {
    let bytes = place.addr()..place.addr() + size_of::<T>();
    // SAFETY: the caller's promise.
    unsafe { while_writable(bytes, || place.write_unaligned(value)) }
}

/// Has the kernel add zero to a word, which fails harmlessly if that is read-only.
fn is_writable(address: usize) -> bool {
    const ADD_ZERO: usize = (libc::FUTEX_OP_ADD as usize) << 28;
    let unused = 0u32;
    let operation = (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG) as usize;
    let word = address & !(align_of::<u32>() - 1);
    let arguments = [&raw const unused as usize, operation, 0, 0, word, ADD_ZERO];
    // SAFETY: the value is unchanged, and nobody waits on either word.
    unsafe { sys::call(libc::SYS_futex, arguments) }.is_ok()
}
