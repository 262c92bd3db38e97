//! Advice fits the language and the call, and is among the first lines that the user reads.

use std::path::Path;

use super::{at_some_scale, findings};
use crate::support::{Job, Log, Scratch, WAKELINE, line, source};

#[track_caller]
fn check(program: Job<'_>, name: &str, variant: &str, rule: &str, advice: &str) {
    let trace = |scale: &str| program.clone().args([variant, scale]).trace().log;
    let (finding, ..) = at_some_scale(trace, |finding| finding.rule == rule);
    assert_eq!(finding.place(), Some(line(name, variant)));
    assert!(finding.advice.contains(advice), "{finding:#?}");
}

#[track_caller]
fn check_compiled(name: &str, variant: &str, rule: &str, advice: &str) {
    let (scratch, name) = (Scratch::new(), format!("findings/{name}"));
    let program = scratch.job(scratch.compile(&name, &[]));
    check(program, &name, variant, rule, advice);
}

#[test]
fn c_streams() {
    check_compiled("streams.c", "unbuffered", "small_transfers", "setvbuf");
    check_compiled("streams.c", "flushed", "frequent_syncs", "fflush");
}

#[test]
fn cpp() {
    check_compiled("lines.cpp", "endl", "frequent_syncs", "std::endl");
}

#[test]
fn rust() {
    check_compiled("lines.rs", "unbuffered", "small_transfers", "BufWriter");
}

#[test]
fn fortran() {
    check_compiled("lines.f90", "flushed", "frequent_syncs", "FLUSH");
}

#[test]
fn python() {
    let (scratch, name) = (Scratch::new(), "findings/lines.py");
    let program = scratch.job("/usr/bin/python3").arg(source(name));
    check(
        program.clone(),
        name,
        "unbuffered",
        "small_transfers",
        "buffering",
    );
    check(program.clone(), name, "logged", "frequent_syncs", "logging");
    check(
        program.clone(),
        name,
        "listed",
        "repeated_listings",
        "folder",
    );
    check(program.clone(), name, "pooled", "tiny_files", "sqlite3");
    check(program.clone(), name, "piped", "small_transfers", "bufsize");
    check(program, name, "reopened", "repeated_opens", "with open");
}

#[test]
fn without_stacks_the_file_is_named() {
    let scratch = Scratch::new();
    let program = scratch.job(scratch.compile("findings/streams.c", &[]));
    let program = program.run_flags(["--no-stacks"]).arg("unbuffered");
    let trace = |scale: &str| program.clone().arg(scale).trace().log;
    let (finding, log, _) = at_some_scale(trace, |it| it.rule == "small_transfers");
    assert!(finding.site.is_none() && finding.stack.is_empty());
    let path = finding.path.unwrap();
    assert_eq!(path, scratch.logged("out"));
    let text = log.read(&["report"]);
    assert!(text.lines().nth(1).unwrap().ends_with(&path), "{text}");
}

#[test]
fn the_first_five_lines_say_where_why_what_and_how_much() {
    let scratch = Scratch::new();
    let program = scratch.compile("findings/streams.c", &[]);
    let log = Log::at(&scratch.path("job.wake"));
    let run = scratch.job(WAKELINE).args(["run", "-o"]).arg(&log.path);
    let run = run.args([Path::new("--"), &program]).arg("flushed");
    let mut summaries = ["1", "8", "64"].map(|it| run.clone().arg(it)).into_iter();
    let summary = summaries.find_map(|run| {
        let summary = run.untraced().stderr;
        (!findings(&log).is_empty()).then_some(summary)
    });
    let place = format!("streams.c:{}", line("findings/streams.c", "flushed").number);
    for text in [summary.unwrap(), log.read(&["report"])] {
        let head = Vec::from_iter(text.lines().take(5)).join("\n");
        for wanted in [
            "ave about ",
            &place,
            "flushes write only",
            "Fix: Move fflush",
        ] {
            assert!(head.contains(wanted), "no {wanted:?} in\n{head}");
        }
    }
}
