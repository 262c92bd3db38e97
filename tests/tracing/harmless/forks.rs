//! New processes, made while calls are being recorded.

use std::collections::BTreeMap;

use super::{assert_every_byte_is_a_write, survives, unchanged};
use crate::support::{Scratch, Trace};

const NAME: &str = "harmless/forks.c";

fn writes_by_pid(trace: &Trace, path: &str) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    for event in trace.events_with(&["--path", path]) {
        *counts.entry(event.pid).or_default() += usize::from(event.op == "write");
    }
    counts
}

fn counts(trace: &Trace, path: &str) -> Vec<usize> {
    writes_by_pid(trace, path).into_values().collect()
}

#[test]
fn fork_and_raw_clone_while_other_threads_record() {
    check_forks_among_threads("threads");
}

#[test]
fn fork_and_raw_clone_where_the_kernel_wipes_no_page() {
    check_forks_among_threads("unwiped");
}

fn check_forks_among_threads(mode: &str) {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile(NAME, &[])).arg(mode);
    let trace = survives(&scratch, &job);
    assert_every_byte_is_a_write(&scratch, &trace);
    assert_eq!(counts(&trace, &scratch.logged("children")), [3; 120]);
    assert_eq!(counts(&trace, &scratch.logged("parent")), [121]);
}

#[test]
fn fork_in_a_handler_that_interrupts_recording() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile(NAME, &[])).arg("handler");
    let trace = survives(&scratch, &job);
    assert_eq!(counts(&trace, &scratch.logged("children")), [3; 200]);
    let (parent, writes) = trace.outcome.stdout.trim().split_once(' ').unwrap();
    let logged = writes_by_pid(&trace, "/dev/null")[&parent.parse().unwrap()];
    assert_eq!(logged.to_string(), writes);
}

#[test]
fn a_vfork_child_leaves_its_parents_descriptors_alone() {
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile(NAME, &[])).arg("vfork"));
    assert_every_byte_is_a_write(&scratch, &trace);
    let written = |name| {
        let mut counts = counts(&trace, &scratch.logged(name));
        counts.retain(|count| *count > 0);
        counts
    };
    assert_eq!(written("kept"), [20]);
    assert_eq!(written("redirected"), [2; 20]);
}
