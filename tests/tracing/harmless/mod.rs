//! Programs that are hard on a tracer behave as they do without one, and are still recorded.

mod allocators;
mod clock;
mod confinement;
mod foreign;
mod forks;
mod interfaces;
mod lifetime;
mod limits;
mod other_preloads;
mod rewriting;
mod sampling;
mod sanitizers;
mod seccomp;
mod signals;
mod stacks;
mod suites;
mod valgrind;

use std::path::Path;

use crate::support::{Job, Scratch, Trace, files_in};

/// Requires the same successful behaviour traced and untraced, with nothing dropped.
#[track_caller]
fn unchanged(job: &Job) -> Trace {
    let trace = job.trace_unchanged();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    trace.assert_complete();
    trace
}

/// For a program that checks itself, but whose files depend on the scheduler.
#[track_caller]
fn survives(scratch: &Scratch, job: &Job) -> Trace {
    job.succeed();
    scratch.empty_work();
    let trace = job.trace();
    trace.assert_complete();
    trace
}

/// Requires one write in the log for each byte of each file in the working folder.
#[track_caller]
fn assert_every_byte_is_a_write(scratch: &Scratch, trace: &Trace) {
    let (report, files) = (trace.report(), files_in(&scratch.work()));
    assert!(files.values().any(|content| !content.is_empty()));
    for (path, content) in files.iter().filter(|(_, content)| !content.is_empty()) {
        let (totals, bytes) = (report.file(path.to_str().unwrap()), content.len() as u64);
        let logged = (totals.writes, totals.bytes_written);
        assert_eq!(logged, (bytes, bytes), "{path:?}");
    }
}

/// Runs `workload.c`, however `job` starts it, and requires all of its events.
#[track_caller]
fn check_workload(scratch: &Scratch, job: &Job) {
    let trace = survives(scratch, job);
    assert_eq!(trace.outcome.stderr, "");
    assert_every_byte_is_a_write(scratch, &trace);
    assert_eq!(trace.events_on(&scratch.logged("mapped"), "map").len(), 100);
}

/// `program` with `library` preloaded before the recorder, and with it preloaded after.
fn in_both_orders<'a>(scratch: &'a Scratch, library: &Path, program: &Path) -> [Job<'a>; 2] {
    ["$1:$LD_PRELOAD", "$LD_PRELOAD:$1"].map(|order| {
        let script = format!("LD_PRELOAD={order} exec $2");
        let shell = scratch.job("sh").args(["-c", &script, "sh"]);
        shell.args([library, program])
    })
}
