//! However a program ends, its finished calls are in the log, and so are those still in flight.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;

use super::{eventually, gap_reasons, number_in, own_spool, processes, report_json, signal};
use crate::support::{Log, Scratch, line};

#[track_caller]
fn check(scratch: &Scratch, log: &Log, ending: &str) {
    log.assert_complete();
    let events = log.events_with(&[]);
    let writes = |name| {
        let path = scratch.logged(name);
        (events.iter()).filter(move |event| event.op == "write" && event.path == path)
    };
    let mut offsets = Vec::from_iter(writes("data").map(|event| event.offset.unwrap()));
    offsets.sort_unstable();
    assert!(offsets.into_iter().eq(0..4000), "{ending}");
    assert!(events.iter().all(|event| event.duration_ns.is_some()));
    let flushed = fs::metadata(scratch.logged("stream")).unwrap().len();
    assert_eq!(
        writes("stream").filter_map(|it| it.bytes).sum::<u64>(),
        flushed
    );
    assert_eq!(processes(log)[0].ending(), ending);
}

#[test]
fn every_returned_call_survives_each_ending() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile("whole/endings.c", &[]));
    for (way, ending) in [
        ("kill", "killed 9"),
        ("crash", "killed 11"),
        ("abort", "killed 6"),
        ("_exit", "exited 3"),
        ("quick_exit", "exited 3"),
        ("exec", "exited 3"),
        ("exit", "exited 3"),
    ] {
        let trace = job.clone().arg(way).trace_unchanged();
        check(&scratch, &trace, ending);
        let flushes = trace.events_on(&scratch.logged("stream"), "write");
        let calls = Vec::from_iter(flushes.iter().map(|event| event.call.as_str()));
        assert_eq!(calls, if way == "exit" { &["exit"][..] } else { &[] });
    }
}

/// A terminal sends Ctrl-C to the whole group; a batch system may signal either.
#[test]
fn an_interrupted_run_gives_its_log() {
    for (number, to_group) in [
        (libc::SIGINT, true),
        (libc::SIGTERM, true),
        (libc::SIGTERM, false),
    ] {
        let scratch = Scratch::in_memory();
        let job = scratch.job(scratch.compile("whole/endings.c", &[]));
        let (mut running, log) = job
            .arg("wait")
            .run_flags(own_spool(&scratch))
            .start_traced();
        running.wait_for(&scratch.path("waiting"));
        let run = number_in(&scratch.path("pids"));
        signal(if to_group { -run } else { run }, number);
        assert_eq!(running.wait().status.signal(), Some(number));
        check(&scratch, &log, &format!("killed {number}"));
    }
}

#[test]
fn hung_calls_show_with_their_lines_while_the_job_runs_and_after_a_kill() {
    const PROGRAM: &str = "whole/hung.c";
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile(PROGRAM, &[]));
    // Pipes are left out by default, and are the easiest files to hang on.
    let job = job.run_flags(["--include".into(), scratch.work()]);
    let (mut running, log) = job.run_flags(own_spool(&scratch)).start_traced();
    running.wait_for(&scratch.path("started"));

    let hung = [
        ("flock", "locked", "lock"),
        ("open", "unwritten", "open"),
        ("fgets", "empty", "read"),
    ];
    let expected = BTreeSet::from(hung.map(|(call, file, marker)| {
        (
            call.to_owned(),
            scratch.logged(file),
            line(PROGRAM, marker).number,
        )
    }));
    let unfinished = || {
        let report = report_json(&log);
        BTreeSet::from_iter(report["unfinished"].as_array().unwrap().iter().map(|row| {
            let text = |key: &str| row[key].as_str().unwrap().to_owned();
            (
                text("call"),
                text("path"),
                row["site"]["line"].as_u64().unwrap(),
            )
        }))
    };
    eventually(|| (unfinished() == expected).then_some(()));
    assert_eq!(gap_reasons(&log), ["running"]);
    assert_eq!(processes(&log)[0].ending(), "running");
    let (text, place) = (log.read(&["report"]), line(PROGRAM, "lock").number);
    assert!(text.contains("3 unfinished calls") && text.contains(&format!("hung.c:{place}")));

    signal(number_in(&scratch.path("pid")), libc::SIGKILL);
    running.wait();
    log.assert_complete();
    assert_eq!(unfinished(), expected);
}
