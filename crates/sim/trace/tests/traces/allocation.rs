//! Reading more instructions allocates no more.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use wakeline_sim_trace::Format;

use crate::champsim::records;
use crate::fixture::*;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(plain: &[u8]) -> u64 {
    let scratch = Scratch::new();
    let trace = scratch.open(&zipped(&[plain], Default::default())).unwrap();
    let before = ALLOCATIONS.get();
    assert!(census(&trace).damage.is_empty());
    ALLOCATIONS.get() - before
}

#[test]
fn allocations_do_not_follow_the_length_of_a_trace() {
    let short = allocations(&looping(10));
    assert!(short > 0);
    assert_eq!(allocations(&looping(10_000)), short);
    assert_eq!(
        allocations(&records(Format::ChampSim, 10_000)),
        allocations(&records(Format::ChampSim, 100))
    );
}
