//! Stacks built by optimised C, held against a full walk and against glibc's `backtrace`.

mod broken;
mod footprint;
mod modules;
mod shapes;
#[path = "../support/mod.rs"]
mod support;
mod unloading;

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, MutexGuard, OnceLock};

use support::library::{Entry, Library, build};
use wakeline_unwind::{Registers, StackCache};

/// The code generation and the fixtures' variables belong to the process, so tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    wakeline_unwind::init();
    turn
}

fn shape(name: &CStr) -> Entry {
    static HANDLE: OnceLock<usize> = OnceLock::new();
    let handle = HANDLE.get_or_init(|| build("tests/programs/shapes.c", &[]).load().0 as usize);
    Library(*handle as *mut _).entry(name)
}

/// The state of a probe that captures and does nothing else.
#[derive(Default)]
struct Lean {
    cache: StackCache,
    whole: u32,
    deepest: usize,
}

extern "C" fn capture_only(data: *mut c_void) {
    let registers = Registers::here();
    // SAFETY: `data` is a `Lean`, and this frame outlives the capture.
    unsafe {
        let lean = &mut *data.cast::<Lean>();
        lean.whole += u32::from(
            lean.cache
                .capture(&registers)
                .is_some_and(|stack| !stack.cut()),
        );
    }
}

/// A repeatable stream of numbers.
fn seeded(mut state: u64) -> impl FnMut() -> u64 {
    move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        state >> 32
    }
}
