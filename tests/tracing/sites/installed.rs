//! Installed programs, and `--mine` and `--not-mine` for compiled code.

use std::fs;

use super::{install_engine, site, wakeline};
use crate::support::{Scratch, line};

#[test]
fn a_packaged_programs_site_is_its_innermost_named_function() {
    let scratch = Scratch::new();
    let trace = install_engine(&scratch).trace();
    for file in ["trajectory", "restart"] {
        let function = site(&trace, &scratch, file, &[]).function;
        assert_eq!(function, Some(format!("save_{file}")));
    }
    let report = trace.read(&["report"]);
    assert!(
        report.contains("wakeline resolve") && !report.contains("with -g"),
        "{report}"
    );
}

#[test]
fn a_program_that_its_owner_installed_keeps_its_lines() {
    let scratch = Scratch::new();
    let job = install_engine(&scratch);
    let library = scratch.path("env/lib/libengine.so");
    scratch.compile_as(
        "env/bin/engine",
        "sites/engine.c",
        &["-O0", library.to_str().unwrap()],
    );
    let found = site(&job.trace(), &scratch, "restart", &[]);
    assert_eq!(found.place(), Some(line("sites/engine.c", "simulate")));
}

#[test]
fn libraries_are_given_away_and_claimed_by_any_of_their_names() {
    let scratch = Scratch::new();
    let flags = ["-O0", "-shared", "-fPIC", "-DLIBRARY"];
    let library = scratch.compile_as("libengine.so.2", "sites/engine.c", &flags);
    let library = library.to_str().unwrap();
    let job = scratch.job(scratch.compile("sites/engine.c", &["-O0", library]));
    let [inner, outer] = ["write", "simulate"].map(|it| Some(line("sites/engine.c", it)));

    let trace = job.trace();
    let place = |log, flags: &[&str]| site(log, &scratch, "restart", flags).place();
    assert_eq!(place(&trace, &[]), inner);
    for name in [
        "engine",
        "libengine",
        "libengine.so",
        "libeng*",
        "{x,libengine}",
        library,
    ] {
        // The source's stem is `engine` too.
        let flags = ["--not-mine", name, "--mine", "sites_engine_c"];
        assert_eq!(place(&trace, &flags), outer, "{name}");
    }
    assert_eq!(
        place(&trace, &["--not-mine", "*", "--mine", "libengine"]),
        inner
    );

    let told = job.run_flags(["--not-mine", "libengine"]).trace();
    assert_eq!(place(&told, &[]), outer);
    assert_eq!(place(&told, &["--mine", "libengine"]), inner);
}

#[test]
fn every_command_that_shows_sites_follows_the_flags() {
    let scratch = Scratch::new();
    let trace = install_engine(&scratch).trace();
    let log = trace.path.to_str().unwrap();
    for command in [
        &["report", log][..],
        &["report", log, "--json"],
        &["events", log],
        &["diff", log, log, "--json"],
        &["export", log, "--to", "chrome", "-o", "out"],
        &["report", log, "--html", "out"],
    ] {
        let shown = |pattern: &str| {
            scratch.empty_work();
            let job = wakeline(&scratch).args(command);
            let printed = job.args(["--not-mine", pattern]).succeed();
            let written = fs::read_to_string(scratch.work().join("out")).unwrap_or_default();
            // The page keeps its flags, for the commands that it suggests.
            printed + &written.replace(&format!("{pattern:?}"), "")
        };
        let plain = shown("libnone");
        assert_eq!(plain, shown("libother"), "{command:?}");
        assert_ne!(plain, shown("libengine"), "{command:?}");
    }
}

#[test]
fn a_pattern_that_is_broken_is_refused_and_one_that_matches_nothing_is_named() {
    let scratch = Scratch::new();
    let run = |pattern| {
        wakeline(&scratch)
            .args(["run", "--mine", pattern, "touch", "ran"])
            .untraced()
    };
    let refused = run("{a");
    assert_eq!(refused.status.code(), Some(2));
    assert!(refused.stderr.contains("--mine '{a'"), "{refused:?}");
    assert!(!scratch.work().join("ran").exists());
    assert!(run("typo").stderr.contains("--mine typo matches no"));
    assert!(!run("touch").stderr.contains("matches no"));
}
