//! The room for stubs that each processor's `sites` defines, with its unwind table.

use core::ops::Range;

pub(super) const ARENA_BYTES: usize = 256 << 10;

/// Whole pages of this library, unused at first, in which stubs have an unwind table.
pub fn stub_arena() -> Range<usize> {
    unsafe extern "C" {
        static wakeline_stubs: u8;
    }
    let start = (&raw const wakeline_stubs).expose_provenance();
    start..start + ARENA_BYTES
}
