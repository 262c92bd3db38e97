//! Another preloaded library sees exactly the calls that it sees alone, and so does the recorder.

use super::{in_both_orders, unchanged};
use crate::support::Scratch;

fn check(flag: &str, seen: &str) {
    let scratch = Scratch::new();
    let library = scratch.compile("harmless/other_preload.c", &["-shared", "-fPIC", flag]);
    let program = scratch.compile("harmless/watched.c", &["-U_FORTIFY_SOURCE"]);
    for job in in_both_orders(&scratch, &library, &program) {
        let trace = unchanged(&job);
        let said = Vec::from_iter(trace.outcome.stderr.lines()).join(" ");
        assert_eq!(said, seen);
        let report = trace.report();
        assert_eq!(report.file(&scratch.logged("plain")).writes, 2);
        let stream = report.file(&scratch.logged("stream"));
        assert_eq!((stream.writes, stream.bytes_written), (1, 22));
    }
}

#[test]
fn one_that_wraps_variadic_functions() {
    check("-DVARIADIC", "write write close fprintf execl");
}

#[test]
fn one_that_wraps_only_their_twins() {
    check("-DTWINS", "write write close vfprintf");
}

#[test]
fn one_that_makes_the_system_calls_itself() {
    let scratch = Scratch::new();
    let program = scratch.compile("harmless/watched.c", &["-U_FORTIFY_SOURCE"]);
    for way in ["-DINLINE", "-UINLINE", "-DBY_ANOTHER"] {
        let library = scratch.compile("harmless/direct_preload.c", &["-shared", "-fPIC", way]);
        for job in in_both_orders(&scratch, &library, &program) {
            assert_eq!(
                unchanged(&job)
                    .report()
                    .file(&scratch.logged("plain"))
                    .writes,
                2,
                "{way}"
            );
        }
    }
}

#[test]
fn a_handlers_call_is_not_taken_for_a_part_of_the_one_that_it_interrupts() {
    let scratch = Scratch::new();
    let program = scratch.compile("harmless/interrupted.c", &[]);
    let flags = ["-shared", "-fPIC", "-DBY_ANOTHER"];
    let library = scratch.compile("harmless/direct_preload.c", &flags);
    for job in in_both_orders(&scratch, &library, &program) {
        let report = unchanged(&job).report();
        assert_eq!(report.file(&scratch.logged("handled")).writes, 2);
    }
}
