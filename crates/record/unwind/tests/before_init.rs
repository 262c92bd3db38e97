//! A process that never calls `init` finds modules as it would before glibc 2.35.

mod support;

use std::sync::OnceLock;

use support::{Checker, library::build};
use wakeline_unwind::{Registers, StackCache, find_module};

/// The outermost frame of two start-up stacks, and whether each was cut.
static AT_START: [OnceLock<(u64, bool)>; 2] = [const { OnceLock::new() }; 2];

extern "C" fn capture_at_start<const INDEX: usize>() {
    let mut cache: StackCache = StackCache::new();
    let registers = Registers::here();
    // SAFETY: this frame outlives the capture.
    let stack = unsafe { cache.capture(&registers) }.unwrap();
    AT_START[INDEX].get_or_init(|| (*stack.frames().last().unwrap(), stack.cut()));
}

/// The loader calls this just as it calls a library's constructor.
#[used]
#[unsafe(link_section = ".preinit_array")]
static FROM_LOADER: extern "C" fn() = capture_at_start::<0>;

#[used]
#[unsafe(link_section = ".init_array")]
static FROM_PROGRAM: extern "C" fn() = capture_at_start::<1>;

#[test]
fn the_main_thread_ends_normally_in_the_loader_or_the_program() {
    let ends = AT_START.each_ref().map(|end| *end.get().unwrap());
    assert_eq!(ends.map(|(_, cut)| cut), [false; 2]);
    let [loader, program] = ends.map(|(frame, _)| find_module(frame).unwrap().name);
    assert!(String::from_utf8_lossy(loader).contains("ld-linux"));
    assert_eq!(program, b"");
}

#[test]
fn stacks_are_whole_without_init() {
    let library = build("tests/programs/shapes.c", &[]).load();
    let mut checker = Checker::default();
    let samples = checker.run(library.entry(c"two_callers"), 0..100);
    assert_ne!(samples[0].tag, samples[1].tag);
    assert_eq!(checker.cache.walks(), 2);
    checker.run(library.entry(c"single_step"), [64]);
}
