//! Programs that a sampling signal could upset.

use wakeline_model::Doing;

use super::unchanged;
use crate::support::{Job, Log, Scratch, Trace, WAKELINE, source};

const NAME: &str = "harmless/sampled.c";

fn has_samples(trace: &Trace) -> bool {
    let is_sample = |doing| matches!(doing, Doing::Running | Doing::RunningInCall);
    // A process's last record stands for a few milliseconds without any signal.
    trace.milliseconds(|slice| is_sample(slice.doing)) > 100
}

fn says_it_lacks_samples(trace: &Log) -> bool {
    (trace.slices().iter()).any(|slice| slice.doing == Doing::Unsampled)
}

fn case<'a>(scratch: &'a Scratch, name: &str) -> Job<'a> {
    scratch.job(scratch.compile(NAME, &[])).arg(name)
}

/// Each test runs the program's function of the same name.
macro_rules! cases {
    ($check:expr; $($name:ident)+) => {$(
        #[test]
        fn $name() {
            let scratch = Scratch::new();
            let trace = unchanged(&case(&scratch, stringify!($name)));
            assert!($check(&trace), "{:#?}", trace.slices());
        }
    )+};
}

cases! {
    |trace: &Trace| has_samples(trace) && !says_it_lacks_samples(trace);
    calls tiny_stack handler_without_its_stack all_blocked
    changing_ids cancelling many_threads children unloading wild_code background_io
}

cases! {
    |trace: &Trace| says_it_lacks_samples(trace);
    own_signal_stacks full_signal_stack shared_and_freed_stacks thread_without_a_stack
    changing_ids_with_a_signal_stack stale_signal_stacks own_timers raw_reset
}

#[test]
fn tight_limits_leave_the_program_all_that_there_is() {
    let scratch = Scratch::new();
    let program = scratch.compile(NAME, &[]);
    for limit in ["--sigpending=500", "--data=12000000"] {
        let trace = unchanged(
            &scratch
                .job("prlimit")
                .arg(limit)
                .arg(&program)
                .arg("tiny_stack"),
        );
        assert!(
            says_it_lacks_samples(&trace) && !has_samples(&trace),
            "{limit}"
        );
    }
}

#[test]
fn a_filter_that_forbids_timers_ends_sampling_and_not_recording() {
    let scratch = Scratch::new();
    let sandbox = scratch.compile("harmless/sandbox.c", &["-lseccomp"]);
    let program = scratch.compile(NAME, &[]);
    let confining = scratch.job(&sandbox).arg("no_timers");
    let trace = unchanged(&confining.clone().arg(&program).arg("many_threads"));
    assert!(says_it_lacks_samples(&trace));
    assert_eq!(trace.report().file(&scratch.logged("after")).writes, 10);

    // `run` inherits this one.
    let log = Log::at(&scratch.path("inherited.wake"));
    let run = confining.args([WAKELINE, "run", "-q", "-o"]).arg(&log.path);
    run.arg(&program).arg("many_threads").succeed();
    assert!(says_it_lacks_samples(&log));
}

#[test]
fn the_signal_kills_as_before_when_another_process_sends_it() {
    let scratch = Scratch::new();
    unchanged(&case(&scratch, "killed"));
}

#[test]
fn go_with_and_without_libc() {
    let scratch = Scratch::new();
    // The second is loaded dynamically, and then replaces libc's thread-local storage.
    for flags in ["-ldflags=-linkmode=external", "-buildmode=pie"] {
        unchanged(&scratch.job(scratch.compile("harmless/busy.go", &[flags])));
    }
}

#[test]
fn rust_and_java_are_sampled() {
    let scratch = Scratch::new();
    let rust = scratch.job(scratch.compile("harmless/busy.rs", &[]));
    let java = scratch
        .job("java")
        .arg("-XX:-UsePerfData")
        .arg(source("harmless/Busy.java"));
    for job in [rust, java] {
        let trace = unchanged(&job);
        assert!(has_samples(&trace) && !says_it_lacks_samples(&trace));
    }
}

#[test]
fn a_debugger_does_not_stop_for_samples() {
    let scratch = Scratch::new();
    let gdb = scratch
        .job("gdb")
        .args(["-nx", "-batch", "-ex", "run", "--args"]);
    let trace = gdb.arg(scratch.compile(NAME, &[])).arg("calls").trace();
    assert!(
        trace.outcome.stdout.contains("exited normally"),
        "{:#?}",
        trace.outcome
    );
}
