//! Calls that pass no interposer are recorded once, with their files, offsets and lines.

use super::gap_reasons;
use crate::support::{Scratch, line};

const ROUTES: &str = "whole/routes.c";

#[test]
fn plugins_handles_and_inline_calls() {
    let scratch = Scratch::new();
    for flags in [
        &["-O2"][..],
        &["-O0"],
        &["-Os", "-no-pie", "-Wl,--build-id=none"],
    ] {
        let program = scratch.compile(ROUTES, flags);
        let plugin = scratch.compile_as("plugin.so", ROUTES, &[flags[0], "-shared", "-fPIC"]);
        for (way, mark) in [
            ("deepbind", "plugin"),
            ("dlmopen", "plugin"),
            ("handle", "handle"),
            ("thread", "handle"),
            ("inline", "inline"),
            ("inline_plugin", "inline"),
            ("inline_dlmopen", "inline"),
        ] {
            scratch.empty_work();
            // The second process takes the sites from the first.
            let script = r#""$@" && rm own shared && exec "$@""#;
            let job = scratch.job("sh").args(["-c", script, "sh"]).arg(&program);
            let trace = job.arg(way).arg(&plugin).trace();
            assert_eq!(gap_reasons(&trace), [""; 0], "{way} {flags:?}");
            let writes = |name| trace.events_on(&scratch.logged(name), "write");
            let extents = |name| {
                Vec::from_iter(
                    writes(name)
                        .iter()
                        .map(|it| (it.offset.unwrap(), it.bytes.unwrap())),
                )
            };
            assert_eq!(extents("own"), [(0, 100); 2], "{way} {flags:?}");
            assert_eq!(
                extents("shared"),
                [(0, 10), (10, 1000), (1010, 7)].repeat(2),
                "{way} {flags:?}"
            );
            let write = &writes("shared")[1];
            assert!(
                write.own_lines().contains(&line(ROUTES, mark)),
                "{write:#?}"
            );
            assert_eq!(write.stack_cut, Some(false));
        }
    }
}

#[test]
fn mappings_are_recorded_once_unless_they_are_libcs_own() {
    let scratch = Scratch::new();
    let program = scratch.compile(ROUTES, &["-O2"]);
    let plugin = scratch.compile_as("plugin.so", ROUTES, &["-O2", "-shared", "-fPIC"]);
    for way in ["deepbind", "dlmopen", "handle", "ordinary"] {
        let job = scratch.job(&program).arg(way).arg(&plugin).arg("map");
        let trace = job.trace();
        let maps = trace.events().into_iter().filter(|it| it.op == "map");
        assert_eq!(
            Vec::from_iter(maps.map(|it| it.path)),
            [scratch.logged("shared")],
            "{way}"
        );
        assert_eq!(gap_reasons(&trace), ["mmap"], "{way}");
    }
}

#[test]
fn libcs_own_calls() {
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile(ROUTES, &[])).arg("libc");
    let trace = job.trace_against_strace(|path| path);
    let events = trace.events();
    let count = |mark, path: &str| {
        let at = events
            .iter()
            .filter(|it| it.place() == Some(line(ROUTES, mark)));
        at.filter(|it| it.path == path && matches!(&*it.op, "open" | "stat"))
            .count()
    };
    assert!(count("zone", "/etc/localtime") >= 10);
    assert_eq!(count("user", "/etc/passwd"), 1);
    assert_eq!(count("walk", &scratch.logged("shared")), 1);
}
