//! What a capture needs from the traced program: machine stack, memory and an orderly return.

use std::ffi::{CStr, c_void};

use crate::support::Checker;
use crate::support::library::Probe;
use crate::{Lean, capture_only, shape, take_turn};

/// Paints the stack below, captures, and looks how far down the paint is gone.
extern "C" fn measure_depth(data: *mut c_void) {
    const PAINT: u64 = 0x5a5a_a5a5_5a5a_a5a5;
    let sp = wakeline_arch::Registers::here().sp as usize;
    // SAFETY: the stack has room below, and a function that makes calls keeps nothing there.
    unsafe {
        let (bottom, mut word) = (sp - (16 << 10), sp - 256);
        while word > bottom {
            word -= 8;
            (word as *mut u64).write_volatile(PAINT);
        }
        std::hint::black_box(capture_only as Probe)(data);
        while (word as *const u64).read_volatile() == PAINT {
            word += 8;
        }
        let lean = &mut *data.cast::<Lean>();
        lean.deepest = lean.deepest.max(sp - word);
    }
}

fn run(name: &CStr, probe: Probe, argument: i64) -> Lean {
    let mut lean = Lean::default();
    shape(name)(probe, (&raw mut lean).cast(), argument);
    lean
}

#[test]
fn a_first_walk_needs_little_machine_stack() {
    let _turn = take_turn();
    for (name, argument) in [(c"recurse", 5), (c"realign", 16), (c"in_handler", 0)] {
        let lean = run(name, measure_depth, argument);
        println!("{name:?}: {} bytes of stack", lean.deepest);
        assert!(lean.whole > 0);
        // A signal frame with AVX-512 state takes 3.3 KiB of an 8 KiB stack.
        assert!(lean.deepest <= 4096, "{name:?} took {} bytes", lean.deepest);
    }
}

#[test]
fn the_smallest_stacks_survive() {
    let _turn = take_turn();
    assert_eq!(
        run(c"in_handler", capture_only, libc::SIGSTKSZ as i64).whole,
        10
    );
    assert_eq!(
        run(c"in_thread", capture_only, libc::PTHREAD_STACK_MIN as i64).whole,
        1
    );
}

#[test]
fn zero_bytes_are_a_cache_that_starts_small() {
    let _turn = take_turn();
    let mut checker = Checker::default();
    // SAFETY: the type promises it.
    checker.cache = unsafe { std::mem::zeroed() };
    assert_eq!(checker.cache.held_bytes(), 0);
    checker.run(shape(c"recurse"), [16]);
    assert!((1..=8 << 10).contains(&checker.cache.held_bytes()));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn reset_repairs_a_capture_abandoned_at_any_instruction() {
    let _turn = take_turn();
    let abandon = crate::support::library::build("tests/programs/abandon.c", &[])
        .load()
        .entry(c"abandon_after");
    let mut checker = Checker::default();
    let mut lean = Lean::default();
    let mut steps = 1;
    while lean.whole == 0 {
        lean.cache = wakeline_unwind::StackCache::new();
        abandon(capture_only, (&raw mut lean).cast(), steps);
        lean.cache.reset();
        std::mem::swap(&mut lean.cache, &mut checker.cache);
        checker.run(shape(c"two_callers"), 0..4);
        steps += 1 + steps / 8;
    }
    assert!(steps > 1000, "the capture was never interrupted");
}
