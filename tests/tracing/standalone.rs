//! Static programs and Go programs, which pass no interposer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::{Scratch, Trace, line, source};

const LIFE: &str = "standalone/life.c";
const ROWS: &str = "standalone/rows.go";

/// Static and stripped; with cgo; dynamic without it; and static with it.
const GO_BUILDS: [&[&str]; 4] = [
    &["-ldflags=-s -w"],
    &["-ldflags=-linkmode=external", "-buildmode=pie"],
    &["-ldflags=-buildid=", "-buildmode=pie"],
    &["-ldflags=-linkmode=external -extldflags=-static"],
];

/// Each of glibc's two forms, and musl.
fn static_builds(scratch: &Scratch, name: &str) -> [PathBuf; 3] {
    let musl = scratch.path("musl");
    let compile = scratch.job("musl-gcc").args(["-O2", "-g", "-static", "-o"]);
    compile.arg(&musl).arg(source(name)).succeed();
    let glibc = |flag: &str| scratch.compile_as(&flag[1..], name, &[flag]);
    [glibc("-static"), glibc("-static-pie"), musl]
}

fn offsets(trace: &Trace, path: &str) -> Vec<Option<u64>> {
    Vec::from_iter(trace.events_on(path, "write").iter().map(|it| it.offset))
}

fn gap_reasons(trace: &Trace) -> Vec<String> {
    Vec::from_iter(trace.report().gaps.into_iter().map(|gap| gap.reason))
}

/// `program` writes `hidden`, and then runs the rest of its arguments.
fn is_recorded_wherever_it_runs(scratch: &Scratch, program: &Path) {
    for words in scratch.ways_to_start(program, &[program.to_str().unwrap()]) {
        scratch.empty_work();
        let trace = scratch.job(&words[0]).args(&words[1..]).trace();
        trace.assert_complete();
        let runs = 1 + u64::from(words.iter().any(|word| word == "env"));
        let written = trace.report().file(&scratch.logged("hidden")).bytes_written;
        assert_eq!(written, 5 * runs, "{words:?}");
    }
}

#[test]
fn a_static_program_is_recorded_however_it_is_started() {
    let scratch = Scratch::new();
    is_recorded_wherever_it_runs(&scratch, &scratch.compile("whole/writer.c", &["-static"]));
}

#[test]
fn a_go_program_is_recorded_however_it_is_started() {
    let scratch = Scratch::new();
    for flags in &GO_BUILDS[..2] {
        is_recorded_wherever_it_runs(&scratch, &scratch.compile("whole/writer.go", flags));
    }
}

#[test]
fn a_static_program_keeps_its_threads_children_and_lines() {
    let scratch = Scratch::new();
    for program in static_builds(&scratch, LIFE) {
        let trace = scratch.job(&program).trace_unchanged();
        assert_eq!(gap_reasons(&trace), [""; 0], "{program:?}");
        let threads = scratch.logged("threads");
        assert_eq!(offsets(&trace, &threads), Vec::from_iter((0..21).map(Some)));
        let writes = trace.events_on(&threads, "write");
        assert_eq!(
            BTreeSet::from_iter(writes.iter().map(|it| it.tid)).len(),
            21
        );
        assert_eq!(
            writes[19].place(),
            Some(line(LIFE, "thread")),
            "{program:?}"
        );
        assert_eq!(writes[20].place(), Some(line(LIFE, "main")), "{program:?}");
        let stream = trace.events_on(&scratch.logged("text"), "write");
        assert_eq!(stream[0].place(), Some(line(LIFE, "stream")), "{program:?}");
        let forked = trace.events_on(&scratch.logged("forked"), "write");
        assert_ne!(forked[0].pid, stream[0].pid);
    }
}

#[test]
fn any_thread_can_run_a_static_program() {
    let scratch = Scratch::new();
    for program in static_builds(&scratch, "standalone/replaced.c") {
        let report = scratch.job(&program).trace_unchanged().report();
        assert_eq!(report.file(&scratch.logged("again")).bytes_written, 5);
    }
}

#[test]
fn a_script_that_has_run_does_not_keep_its_file_system_busy() {
    let scratch = Scratch::new();
    let script = "echo '#!/bin/sh' >tool; chmod +x tool; ./tool; sleep 1; ls -l /proc/$PPID/fd";
    let open = scratch
        .job("sh")
        .args(["-c", script])
        .trace()
        .outcome
        .stdout;
    assert!(
        open.contains("wakeline") && !open.contains("/tool"),
        "{open}"
    );
}

#[test]
fn a_cancelled_thread_of_a_static_program_runs_its_destructors() {
    let scratch = Scratch::new();
    let program = scratch.compile("harmless/cancel.cpp", &["-static"]);
    assert_eq!(
        gap_reasons(&scratch.job(program).trace_unchanged()),
        [""; 0]
    );
}

#[test]
fn a_handler_of_a_static_program_can_throw_list_its_callers_and_jump() {
    let scratch = Scratch::new();
    for flags in [["-static", "-s"], ["-static-pie", "-fnon-call-exceptions"]] {
        let program = scratch.compile("standalone/unwinding.cpp", &flags);
        let trace = scratch.job(program).trace_unchanged();
        let report = trace.report();
        assert!(trace.outcome.status.success(), "{:?}", trace.outcome);
        for (file, writes) in [("destructors", 12), ("counted", 5000), ("after", 100)] {
            assert_eq!(report.file(&scratch.logged(file)).writes, writes);
        }
    }
}

#[test]
fn go_has_its_lines_on_every_goroutine() {
    let scratch = Scratch::new();
    for flags in GO_BUILDS {
        let trace = scratch.job(scratch.compile(ROWS, flags)).trace_unchanged();
        trace.assert_complete();
        for file in 0..4 {
            let rows = scratch.logged(&format!("rows{file}"));
            let expected = Vec::from_iter((0..150).map(|row| Some(4 * row)));
            assert_eq!(offsets(&trace, &rows), expected, "{flags:?}");
            for (depth, write) in trace.events_on(&rows, "write").iter().enumerate() {
                assert_eq!(write.place(), Some(line(ROWS, "inlined")), "{flags:?}");
                let lines = write.own_lines();
                assert_eq!((&lines[1], lines.len()), (&line(ROWS, "caller"), depth + 3));
                assert_eq!(write.stack_cut, Some(false));
            }
        }
        assert_eq!(offsets(&trace, &scratch.logged("errors")), []);
        let last = trace.events_on(&scratch.logged("last"), "write");
        assert_eq!(last[0].place(), Some(line(ROWS, "last")), "{flags:?}");
    }
}

#[test]
fn the_standard_library_is_no_site_after_trimpath() {
    let scratch = Scratch::new();
    let trace = scratch.job(scratch.compile(ROWS, &["-trimpath"])).trace();
    let place = trace.events_on(&scratch.logged("last"), "write")[0]
        .place()
        .unwrap();
    assert!(place.file.ends_with("rows.go") && place.number == line(ROWS, "last").number);
}

#[test]
fn real_programs_move_the_bytes_that_strace_sees() {
    let scratch = Scratch::new();
    let script = "busybox seq 20000 > a; busybox sort -r a | busybox bzip2 > b; busybox cp a c
        busybox cat a c > d; busybox dd if=d of=e bs=999 2>&-; gofmt \"$0\" > f.go";
    let job = scratch
        .job("busybox")
        .args(["sh", "-c", script])
        .arg(source(ROWS));
    job.trace_against_strace(|path| path);
}

#[test]
fn a_program_that_cannot_be_entered_is_a_gap_and_its_children_are_traced() {
    let scratch = Scratch::new();
    for (name, flags, reason) in [
        ("whole/writer.c", &["-static"][..], "static"),
        ("whole/writer.go", &[], "go"),
    ] {
        let debugged = scratch
            .job("strace")
            .args(["-o", "/dev/null"])
            .arg(scratch.compile(name, flags));
        let trace = debugged.args(["sh", "-c", "printf abc > seen"]).trace();
        assert_eq!(gap_reasons(&trace), [reason]);
        assert!(trace.outcome.stderr.contains(reason), "-q still warns");
        assert_eq!(
            trace.report().file(&scratch.logged("seen")).bytes_written,
            3
        );
    }
}
