//! One job in four languages, built with `-O2 -g`: bytes against `strace`, sites against known lines.

use crate::support::{Scratch, line};

/// The numbers from 0 to 19,999, one a line.
const TABLE_BYTES: u64 = 108_890;

fn check(name: &str) {
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile(name, &[]));
    let trace = job.trace_against_strace(|path| path);
    assert_eq!(trace.outcome.status.code(), Some(3));
    assert_eq!(trace.outcome.stdout, format!("{TABLE_BYTES}\n"));

    let table = scratch.logged("table");
    for op in ["open", "close"] {
        let first = &trace.events_on(&table, op)[0];
        assert_eq!(first.place(), Some(line(name, op)), "{first:#?}");
    }
    let report = trace.report();
    let at = |marker| &report.site(&line(name, marker)).totals;
    assert_eq!(at("read").bytes_read, TABLE_BYTES);
    // Closing writes what is left in the buffer.
    let (in_loop, at_close) = (at("write").bytes_written, at("close").bytes_written);
    assert_eq!(in_loop + at_close, TABLE_BYTES);
    assert!(in_loop > at_close);

    let text = std::fs::read_to_string(line(name, "write").file).unwrap();
    let statement = text.lines().find(|text| text.ends_with("@write")).unwrap();
    assert!(trace.read(&["report"]).contains(statement.trim()));
}

#[test]
fn c() {
    check("languages/table.c");
}

#[test]
fn cpp() {
    check("languages/table.cpp");
}

#[test]
fn fortran() {
    check("languages/table.f90");
}

#[test]
fn rust() {
    check("languages/table.rs");
}
