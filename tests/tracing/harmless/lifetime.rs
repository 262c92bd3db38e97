//! The start and the end of programs and threads.

use std::fs;

use super::{assert_every_byte_is_a_write, unchanged};
use crate::support::{Scratch, files_in, line};

#[test]
fn constructors_and_destructors_are_recorded_and_dlerror_keeps_its_text() {
    let scratch = Scratch::new();
    let library = scratch.compile("harmless/lifetime_library.c", &["-shared", "-fPIC"]);
    let flags = ["-Wl,--no-as-needed", library.to_str().unwrap()];
    let trace = unchanged(&scratch.job(scratch.compile("harmless/lifetime.cpp", &flags)));
    assert_every_byte_is_a_write(&scratch, &trace);
    assert_eq!(files_in(&scratch.work()).len(), 11);
    assert_eq!(fs::read(scratch.logged("key")).unwrap().len(), 40);
}

#[test]
fn cancellation_and_exceptions_unwind_through_recorded_calls() {
    const NAME: &str = "harmless/cancel.cpp";
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile(NAME, &[]));
    let trace = unchanged(&job.run_flags(["--include", &scratch.logged("*")]));
    assert_every_byte_is_a_write(&scratch, &trace);

    let mut cancelled = trace.events_on(&scratch.logged("fifo"), "read");
    cancelled.extend(trace.events_on(&scratch.logged("unread"), "open"));
    assert_eq!(cancelled.len(), 80);
    assert!(cancelled.iter().all(|event| event.errno.is_none()));
    cancelled.retain(|event| event.place() == Some(line(NAME, "read")));
    assert_eq!(cancelled.len(), 20);
}
