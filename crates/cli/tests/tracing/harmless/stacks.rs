//! Stacks that are small, switched, or run through generated code.

use super::{assert_every_byte_is_a_write, unchanged};
use crate::support::{Scratch, line};

/// Lazy binding would need more stack than the calls themselves.
const BIND_NOW: &[&str] = &["-Wl,-z,now"];

#[test]
fn the_smallest_thread_stack_and_an_8_kib_signal_stack() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile("harmless/small_stacks.c", BIND_NOW));
    for place in ["thread", "signal"] {
        assert_every_byte_is_a_write(&scratch, &unchanged(&job.clone().arg(place)));
    }
}

/// With AVX-512 the kernel takes 3.5 KiB of a signal stack, so this is what 8 KiB can spare.
#[test]
fn recording_takes_at_most_4_kib_of_stack() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile("harmless/small_stacks.c", BIND_NOW));
    let job = job.arg("measure");
    let used = |stdout: String| stdout.trim().parse::<u64>().unwrap();
    let extra = used(job.trace().outcome.stdout) - used(job.succeed());
    assert!(extra <= 4096, "{extra} bytes");
}

#[test]
fn coroutines_move_between_threads_and_vanish_in_mid_call() {
    const NAME: &str = "harmless/coroutines.c";
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile(NAME, &[])));
    let writes = trace.events_on(&scratch.logged("file"), "write");
    assert_eq!(writes.len(), 400);
    for event in writes {
        assert_eq!(event.own_lines().last(), Some(&line(NAME, "task")));
    }
    let abandoned = trace.events_on(&scratch.logged("limited"), "write");
    assert_eq!(abandoned.len(), 200);
}

#[test]
fn generated_code_cuts_the_stack_and_nothing_is_invented() {
    const NAME: &str = "harmless/jit.c";
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile(NAME, &[])));
    let writes = trace.events_on(&scratch.logged("file"), "write");
    assert_eq!(writes.len(), 100);
    for event in writes {
        assert_eq!(event.stack_cut, Some(true));
        let outermost = event.frames().last().unwrap();
        assert_eq!(outermost.place(), Some(line(NAME, "callback")));
    }
}
