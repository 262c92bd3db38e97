//! Interpreters whose frames are not read.

use std::fs;

use wakeline_testing::in_repository;

use crate::support::{Job, Scratch};

/// The job writes `saved`.
#[track_caller]
fn check(scratch: &Scratch, job: Job<'_>, name: &str) {
    let trace = job.trace();
    assert!(
        !trace
            .events_on(&scratch.logged("saved"), "write")
            .is_empty()
    );
    assert!(
        !trace.outcome.stderr.contains("interpreter"),
        "{:?}",
        trace.outcome
    );
    let mut gaps = trace.report().gaps;
    gaps.retain(|gap| gap.reason == "interpreter");
    let words = format!(" {name} frames were not read");
    assert!(
        gaps.iter().any(|gap| gap.detail.contains(&words)),
        "{name}: {gaps:?}"
    );
    let report = trace.read(&["report", "--top", "1000"]);
    assert!(!report.contains("with -g"), "{report}");
}

const PERL: &str = "open my $f, '>', 'saved'; syswrite $f, 'x'";

#[test]
fn each_has_a_gap_and_no_advice_to_compile() {
    let scratch = Scratch::new();
    for (name, command) in [
        ("Perl", &["perl", "-e", PERL][..]),
        (
            "R",
            &[
                "Rscript",
                "--default-packages=base",
                "-e",
                "cat('x', file = 'saved')",
            ],
        ),
        (
            "Node",
            &[
                "node",
                "-e",
                "require('fs').writeFile('saved', 'x', () => {})",
            ],
        ),
        (
            "Lua",
            &["lua5.4", "-e", "io.open('saved', 'w'):write('x'):close()"],
        ),
        ("awk", &["awk", "BEGIN { print 1 > \"saved\" }"]),
        (
            "shell",
            &["bash", "-c", "for n in {1..4000}; do echo >> saved; done"],
        ),
    ] {
        check(&scratch, scratch.job(command[0]).args(&command[1..]), name);
    }
}

#[test]
#[ignore = "slow: Julia is a large download"]
fn julia() {
    let julia = in_repository("target/slow/julia/bin/julia");
    let scratch = Scratch::new();
    let job = scratch
        .job(julia)
        .env("JULIA_DEPOT_PATH", scratch.path("depot"));
    check(
        &scratch,
        job.args(["-e", "write(\"saved\", \"x\")"]),
        "Julia",
    );
}

#[test]
fn one_is_known_under_any_name_and_a_name_alone_makes_none() {
    let scratch = Scratch::new();
    let renamed = scratch.path("tool");
    fs::copy("/usr/bin/perl", &renamed).unwrap();
    check(&scratch, scratch.job(renamed).args(["-e", PERL]), "Perl");

    let fractal = scratch.compile_as("julia", "languages/table.c", &["-g0"]);
    let trace = scratch
        .job("sh")
        .args(["-c", "\"$0\" > log; true"])
        .arg(fractal)
        .trace();
    assert!(trace.report().gaps.is_empty());
    assert!(trace.read(&["report"]).contains("with -g"));
}
