//! I/O in signal handlers, and handlers that never return.

use super::{assert_every_byte_is_a_write, survives};
use crate::support::Scratch;

#[test]
fn a_fast_timer_writes_while_the_main_thread_does() {
    const NAME: &str = "harmless/timer.c";
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile(NAME, &[]));
    for job in [job.clone(), job.arg("alternate stack")] {
        let trace = survives(&scratch, &job);
        assert_every_byte_is_a_write(&scratch, &trace);
        let ticks = trace.events_with(&["--stacks", "--path", &scratch.logged("handler")]);
        assert_eq!(ticks.len(), 3 * 3000);
        for event in ticks {
            let is_in = |name: &str| {
                (event.frames().iter()).any(|frame| frame.function.as_deref() == Some(name))
            };
            assert!(is_in("tick"), "{event:#?}");
            assert!(is_in("main") || event.stack_cut == Some(true), "{event:#?}");
        }
    }
}

#[test]
fn thousands_of_jumps_out_of_handlers_lose_no_later_call() {
    let scratch = Scratch::in_memory();
    let program = scratch.compile("harmless/jumps.c", &["-fno-stack-clash-protection"]);
    let trace = survives(&scratch, &scratch.job(program));
    assert_every_byte_is_a_write(&scratch, &trace);
    let mut abandoned = trace.events_with(&["--path", &scratch.logged("limited")]);
    abandoned.retain(|event| event.op == "write" && event.errno.is_none());
    assert_eq!(abandoned.len(), 200);
}
