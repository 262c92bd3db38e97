//! Allocators that do I/O of their own, under their own locks.

use std::path::PathBuf;

use super::{check_workload, in_both_orders, unchanged};
use crate::support::{Scratch, line};

fn check_preloaded(name: &str) {
    let scratch = Scratch::in_memory();
    let found = scratch.job("gcc").arg(format!("-print-file-name={name}"));
    let library = PathBuf::from(found.succeed().trim());
    assert!(library.is_absolute(), "`scripts/test` installs {name}");
    let program = scratch.compile("harmless/workload.c", &[]);
    for job in in_both_orders(&scratch, &library, &program) {
        check_workload(&scratch, &job);
    }
}

#[test]
fn jemalloc_in_either_order() {
    check_preloaded("libjemalloc.so.2");
}

#[test]
fn tcmalloc_in_either_order() {
    check_preloaded("libtcmalloc_minimal.so.4");
}

#[test]
fn a_malloc_that_reads_under_its_lock_before_constructors() {
    const NAME: &str = "harmless/locked_malloc.c";
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile(NAME, &["-O0", "-fno-builtin"])));
    let reads = trace.events_on("/dev/zero", "read");
    assert_eq!(reads.len().to_string(), trace.outcome.stderr.trim());
    assert_eq!(reads[0].place(), Some(line(NAME, "read")));
    assert!(reads[0].own_lines().contains(&line(NAME, "earliest")));
}
