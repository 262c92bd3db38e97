//! Static programs and Go programs, which pass no interposer.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use wakeline_testing::require_root;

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
fn a_static_programs_extended_attributes_are_events() {
    let scratch = Scratch::new();
    let calls = |flags: &[&str]| {
        scratch.empty_work();
        let events = scratch
            .job(scratch.compile("calls/attributes.c", flags))
            .trace()
            .events();
        let chosen = events.into_iter().filter(|it| it.call.ends_with("xattr"));
        Vec::from_iter(chosen.map(|it| (it.call, it.op, it.path)))
    };
    let interposed = calls(&[]);
    assert_eq!((interposed.len(), calls(&["-static"])), (12, interposed));
}

#[test]
fn a_static_program_loses_no_signal_while_it_starts_and_runs() {
    let scratch = Scratch::new();
    for program in static_builds(&scratch, "standalone/stormed.c") {
        scratch.empty_work();
        let report = scratch.job(&program).trace().report();
        let writes = |name| report.file(&scratch.logged(name)).writes;
        assert_eq!(
            [writes("lives"), writes("received")],
            [1200, writes("sending")],
            "{program:?}"
        );
    }
}

#[test]
fn a_program_that_is_run_as_another_user_says_so_in_its_gap() {
    let scratch = Scratch::new();
    if !require_root() {
        return;
    }
    std::fs::set_permissions(scratch.path(""), PermissionsExt::from_mode(0o755)).unwrap();
    let script = "import subprocess, sys; subprocess.run(sys.argv[1], user=65534)";
    for (name, flags) in [
        ("whole/writer.c", &["-static"][..]),
        ("whole/writer.go", &[]),
    ] {
        let job = scratch.job("python3").args(["-c", script]);
        let said = job.arg(scratch.compile(name, flags)).trace().outcome.stderr;
        assert!(said.contains("run as another user"), "{said}");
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
fn a_program_with_no_room_for_the_library_is_left_as_it_was() {
    let scratch = Scratch::new();
    let program = scratch.compile("standalone/childless.c", &["-static"]);
    for limit in ["-v 1500", "-d 300"] {
        let script = format!(r#"ulimit {limit}; exec "$0""#);
        let trace = (scratch.job("sh").args(["-c", &script]).arg(&program)).trace_unchanged();
        assert!(trace.outcome.status.success(), "{:?}", trace.outcome);
        assert_eq!(gap_reasons(&trace), ["static"], "{limit}");
    }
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
