//! Stacks that are small, switched, or run through generated code.

use super::{assert_every_byte_is_a_write, survives, unchanged};
use crate::support::{Job, Scratch, line};

const STACK_USE: &str = "harmless/stack_use.c";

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

/// Requires that tracing adds at most 512 bytes to each call that `stack_use.c` measures, or 1,200 at a site.
fn check_stack_use(scratch: &Scratch, job: &Job) {
    let untraced = job.succeed();
    scratch.empty_work();
    let trace = job.trace();
    trace.assert_complete();
    let measured = |text: &str| {
        let lines = text.lines().map(|line| line.split_once(' ').unwrap());
        Vec::from_iter(lines.map(|(bytes, call)| (bytes.parse::<i64>().unwrap(), call.to_owned())))
    };
    let (untraced, traced) = (measured(&untraced), measured(&trace.outcome.stdout));
    assert!(traced.len() > 90 && traced.len() == untraced.len());
    let extra =
        (traced.into_iter().zip(untraced)).map(|(with, without)| (with.0 - without.0, with.1));
    let extra = Vec::from_iter(extra);
    assert!(extra.iter().any(|(bytes, _)| *bytes > 0));
    let is_at_site = |call: &str| call.starts_with("nftw") || call.starts_with("rewinddir");
    // AArch64 has more registers to keep.
    let more = if cfg!(target_arch = "aarch64") {
        128
    } else {
        0
    };
    let limit = |call| more + if is_at_site(call) { 1200 } else { 512 };
    assert_eq!(
        Vec::from_iter(extra.iter().filter(|(bytes, call)| *bytes > limit(call))),
        Vec::<&(i64, String)>::new()
    );
}

#[test]
fn a_call_takes_at_most_512_bytes_of_stack() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile(STACK_USE, BIND_NOW));
    check_stack_use(&scratch, &job);
    scratch.empty_work();
    check_stack_use(&scratch, &job.run_flags(["--exclude", "*.[a-c]?"]));
}

#[test]
fn so_does_a_call_from_python() {
    let scratch = Scratch::in_memory();
    let library = scratch.compile(STACK_USE, &[BIND_NOW, &["-shared", "-fPIC"]].concat());
    let script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main()";
    let job = scratch.job("/usr/bin/python3").args(["-c", script]);
    check_stack_use(&scratch, &job.arg(library));
}

#[test]
fn handlers_run_on_the_programs_own_stacks() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile("harmless/handler_stacks.c", BIND_NOW));
    assert_every_byte_is_a_write(&scratch, &survives(&scratch, &job));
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
