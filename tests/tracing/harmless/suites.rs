//! The quick part of `scripts/compare-suites`.

use wakeline_testing::in_repository;

use crate::support::{Scratch, WAKELINE};

fn compare(suite: &str) {
    let scratch = Scratch::new();
    let script = in_repository("scripts/compare-suites");
    let job = scratch.job(script).env("WAKELINE", WAKELINE);
    let outcome = job.args(["--quick", suite]).untraced();
    let is_same = outcome.stdout.starts_with(&format!("{suite}: same"));
    assert!(outcome.status.success() && is_same, "{outcome:#?}");
}

#[test]
fn cpython_test_os() {
    compare("test_os");
}

#[test]
fn cpython_test_io() {
    compare("test_io");
}

#[test]
fn cpython_test_subprocess() {
    compare("test_subprocess");
}

#[test]
fn cpython_test_multiprocessing_fork() {
    compare("test_multiprocessing_fork");
}

#[test]
fn git_clone_and_commit() {
    compare("git");
}

#[test]
fn parallel_make() {
    compare("make");
}
