//! Memory for the stubs of one object.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_arch::sites::{JUMP_BYTES, write_jump};
use wakeline_recorder::sys::{self, page_size};
use wakeline_unwind::LoadedModule;

use crate::arch::stub_arena;
use crate::link::while_writable;

/// Half of what a jump reaches, which leaves as much for the object itself.
const REACH: usize = wakeline_arch::sites::JUMP_REACH / 2;

fn is_near(module: &LoadedModule, address: usize) -> bool {
    address.abs_diff(module.start as usize) < REACH
}

/// Writable pages that unwinders can pass through, as they must where a thread can be cancelled at
/// any instruction. The caller holds the loader's lock.
pub fn with_unwind_table(module: &LoadedModule, bytes: usize) -> Option<usize> {
    static USED: AtomicUsize = AtomicUsize::new(0);
    let (arena, bytes) = (stub_arena(), bytes.next_multiple_of(page_size()));
    let start = arena.start + USED.load(Relaxed);
    (start + bytes <= arena.end && is_near(module, start)).then_some(())?;
    USED.fetch_add(bytes, Relaxed);
    Some(start)
}

/// Writable pages below the object, and so out of the way of a heap or stack that grows.
pub fn near(module: &LoadedModule, bytes: usize) -> Option<usize> {
    let protection = (libc::PROT_READ | libc::PROT_WRITE) as usize;
    let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as usize;
    (17..REACH.ilog2()).find_map(|distance| {
        let hint = (module.start as usize).checked_sub(1 << distance)?;
        // SAFETY: the address is only a hint, so nothing is replaced.
        let start = unsafe {
            sys::call(
                libc::SYS_mmap,
                [hint, bytes, protection, flags, usize::MAX, 0],
            )
        }
        .ok()?;
        if !is_near(module, start) {
            // SAFETY: it was just mapped.
            unsafe { sys::unmap(start as *mut u8, bytes) };
            return None;
        }
        Some(start)
    })
}

/// Turns such pages into code, which a policy may forbid, and then writes the `jumps` to their places.
/// `code` stays executable throughout, and is changed as a whole, so that it stays one mapping.
///
/// # Safety
///
/// The pages came from here. Each jump is in `code`, and leads to a stub that does what the replaced
/// instructions did.
pub unsafe fn connect(
    stubs: Range<usize>,
    code: &[u8],
    jumps: impl Iterator<Item = (usize, [u8; JUMP_BYTES])>,
) -> Option<()> {
    let protection = (libc::PROT_READ | libc::PROT_EXEC) as usize;
    let address = code.as_ptr().addr();
    // SAFETY: the caller's promise.
    unsafe {
        sys::call(libc::SYS_mprotect, [stubs.start, stubs.len(), protection]).ok()?;
        while_writable(address..address + code.len(), || {
            jumps.for_each(|(place, jump)| write_jump(place as *mut u8, jump));
        })
    }
}
