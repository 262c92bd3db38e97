//! The other names that compilers and runtimes give to the same I/O.

use std::collections::BTreeSet;
use std::fs;

use super::gap_detail;
use crate::support::{Scratch, Trace, source};

const PLAIN: [&str; 4] = ["-O0", "-fno-builtin", "-U_FORTIFY_SOURCE", "-std=gnu89"];

/// What reached the kernel, whatever the calls were named.
fn effects(scratch: &Scratch, trace: &Trace) -> Vec<String> {
    let events = trace
        .events_with(&["--path", &scratch.logged("*")])
        .into_iter();
    let effect = |it: crate::support::Event| {
        format!(
            "{} {} {:?} {:?} {:?}",
            it.op, it.path, it.offset, it.bytes, it.errno
        )
    };
    // Before glibc 2.37, `dprintf` really makes one more system call.
    let events = events.filter(|it| !(it.op == "seek" && it.call.contains("dprintf")));
    events.map(effect).collect()
}

/// Requires the same effects as the plainest build's, through calls with these names.
fn agrees_with_plain_build(builds: &[(&[&str], &str)]) {
    let scratch = Scratch::in_memory();
    let job = |flags| scratch.job(scratch.compile("whole/spellings.c", flags));
    let expected = effects(&scratch, &job(&PLAIN).trace_against_strace(|path| path));
    for (flags, names) in builds {
        let trace = job(flags).trace_unchanged();
        assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
        assert_eq!(effects(&scratch, &trace), expected, "{flags:?}");
        let calls = BTreeSet::from_iter(trace.events_with(&[]).into_iter().map(|it| it.call));
        for name in names.split(' ') {
            assert!(
                calls.iter().any(|call| call.contains(name)),
                "no {name} in {calls:?}"
            );
        }
    }
}

#[test]
fn fortified_and_inlined_builds_agree() {
    let checked = "__read_chk __fprintf_chk __fread_chk __fgets_chk";
    agrees_with_plain_build(&[
        (
            &["-U_FORTIFY_SOURCE"],
            "__overflow __uflow fwrite puts exit",
        ),
        (
            &["-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2"],
            &format!("{checked} __open_2 __pread_chk"),
        ),
        (
            &[
                "-U_FORTIFY_SOURCE",
                "-D_FORTIFY_SOURCE=3",
                "-D_FILE_OFFSET_BITS=64",
            ],
            &format!("{checked} __open64_2 __pread64_chk"),
        ),
    ]);
}

#[test]
fn scanf_agrees_under_each_standard() {
    agrees_with_plain_build(&[
        (&["-std=gnu89", "-D_GNU_SOURCE"], "fscanf"),
        (
            &["-std=c99", "-D_DEFAULT_SOURCE"],
            "__isoc99_fscanf __isoc99_scanf",
        ),
        (&["-std=c2x", "-D_DEFAULT_SOURCE"], "_fscanf _scanf"),
    ]);
}

/// `__isoc23_` names came with glibc 2.38, whose `dprintf` also uses no stream.
#[test]
#[ignore = "slow: needs another glibc"]
fn a_newer_glibc_agrees() {
    let root = crate::linking::sysroot("glibc-2.39");
    let root = root.display();
    let flags = [
        format!("--sysroot={root}"),
        format!("-B{root}/usr/lib64"),
        format!("-Wl,-L{root}/lib64,-rpath={root}/lib64,-I{root}/lib64/ld-linux-x86-64.so.2"),
    ];
    let mut flags = Vec::from_iter(flags.iter().map(String::as_str));
    flags.extend(["-std=c2x", "-D_DEFAULT_SOURCE"]);
    agrees_with_plain_build(&[(&flags, "__isoc23_fscanf __isoc23_scanf dprintf")]);
}

#[test]
fn stream_functions_without_an_interposer_still_count() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/unnamed_streams.c", &[]);
    let trace = scratch.job(program).trace_unchanged();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    let report = trace.report();
    for (name, is_read) in [("wide", true), ("table", true), ("errors", false)] {
        let path = scratch.logged(name);
        let (size, file) = (fs::metadata(&path).unwrap().len(), report.file(&path));
        assert_eq!(
            (file.bytes_written, file.bytes_read),
            (size, size * u64::from(is_read))
        );
    }
    let errors = trace.events_on(&scratch.logged("errors"), "write");
    assert_eq!(errors[1].offset, errors[0].bytes);
}

#[test]
fn java() {
    let scratch = Scratch::new();
    let quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];
    let trace = (scratch
        .job("java")
        .args(quick)
        .arg(source("whole/Table.java")))
    .trace();
    trace.assert_complete();
    let report = trace.report();
    for (name, read, written) in [
        ("stream", 100_000, 100_000),
        ("copy", 30_000, 100_000),
        ("random", 0, 70),
        ("channel", 0, 30_011),
        ("child", 0, 3),
    ] {
        let file = report.file(&scratch.logged(name));
        assert_eq!(
            (file.bytes_read, file.bytes_written),
            (read, written),
            "{name}"
        );
    }
    assert_eq!(
        trace.events_on(&scratch.logged("random"), "write")[0].offset,
        Some(500)
    );
    assert!(gap_detail(&trace, "mmap").contains("file mappings"));
}
