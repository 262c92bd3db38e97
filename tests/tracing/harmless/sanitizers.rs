//! Sanitizers interpose the same functions, and want to be the first library.

use wakeline_testing::skip;

use super::check_workload;
use crate::support::Scratch;

const WORKLOAD: &str = "harmless/workload.c";

#[test]
fn address_sanitizer_however_it_is_linked_and_started() {
    let scratch = Scratch::in_memory();
    for flag in ["-DPLAIN", "-DOWN_OPTIONS", "-static-libasan"] {
        let program = scratch.compile(WORKLOAD, &["-fsanitize=address", flag]);
        check_workload(&scratch, &scratch.job(&program));
        check_workload(&scratch, &scratch.job("env").arg("-i").arg(&program));
    }
}

#[test]
fn address_sanitizer_preloaded_by_the_user() {
    let scratch = Scratch::in_memory();
    let runtime = scratch.job("gcc").arg("-print-file-name=libasan.so");
    let script = format!("LD_PRELOAD={} exec $0", runtime.succeed().trim());
    let job = scratch.job("sh").args(["-c", &script]);
    check_workload(&scratch, &job.arg(scratch.compile(WORKLOAD, &[])));
}

#[test]
fn address_sanitizer_still_reports_with_the_programs_own_options() {
    let scratch = Scratch::in_memory();
    let program = scratch.compile(WORKLOAD, &["-fsanitize=address", "-DOWN_OPTIONS"]);
    let outcome = scratch.job(program).arg("bug").trace_any_ending().outcome;
    assert_eq!(outcome.status.code(), Some(42));
    assert!(outcome.stderr.contains("use-after-free"), "{outcome:#?}");
}

/// Only the program is instrumented, so this says nothing of races inside the recorder.
#[test]
fn a_program_built_with_thread_sanitizer_gets_no_report_from_being_traced() {
    let scratch = Scratch::in_memory();
    let program = scratch.compile(WORKLOAD, &["-fsanitize=thread"]);
    // Older runtimes cannot cope with the address randomisation of newer kernels.
    let job = scratch.job("setarch").arg("-R").arg(program);
    let outcome = job.untraced();
    if !outcome.status.success() {
        return skip("thread-sanitizer", outcome.stderr);
    }
    check_workload(&scratch, &job);
}
