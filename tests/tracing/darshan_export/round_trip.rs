//! Wakeline reading its own exports.

use serde_json::Value;

use super::{export, trace_parallel, trace_serial};
use crate::mpi::launch::{Cluster, Mpi};
use crate::support::{Event, Log, Scratch, WAKELINE, line};

/// Requires the same sites and files, and the same stack for each transfer that DXT holds.
#[track_caller]
fn assert_survives(log: &Log, exported: &Log, filter: &[&str]) {
    let [before, after] = [log, exported].map(|log| -> Value {
        serde_json::from_str(&log.read(&[&["report", "--json"], filter].concat())).unwrap()
    });
    let keys = [
        "function",
        "file",
        "line",
        "module",
        "path",
        "calls",
        "failed",
        "buffered_calls",
        "bytes",
        "seconds",
    ];
    for table in ["sites", "files"] {
        let [before, after] = [&before, &after].map(|report| {
            let rows = report[table].as_array().unwrap().iter();
            Vec::from_iter(rows.map(|row| keys.map(|key| &row[key])))
        });
        assert!(!before.is_empty());
        assert_eq!(before, after, "{table}");
    }

    let [before, after] = [log, exported].map(|log| {
        let is_segment =
            |it: &Event| it.layer != "stdio" && it.bytes.is_some() && it.errno == Some(0);
        let events = log
            .events_with(&[&["--stacks"], filter].concat())
            .into_iter();
        let shown = |it: Event| {
            (
                it.start_ns,
                it.path,
                it.offset,
                it.site,
                it.stack,
                it.stack_cut,
            )
        };
        let mut events = Vec::from_iter(events.filter(is_segment).map(shown));
        events.sort_by_key(|event| (event.0, event.2));
        events
    });
    assert!(before.len() > 5);
    assert_eq!(before, after);
}

#[test]
fn a_serial_programs_sites_survive() {
    let scratch = Scratch::new();
    let trace = trace_serial(&scratch);
    let exported = export(&trace, &[]);
    assert_survives(&trace, &exported, &[]);
    assert_survives(&trace, &exported, &["--path", &scratch.logged("patterns")]);
    let print = line("darshan/serial.c", "print");
    assert!(exported.report().site(&print).totals.buffered_calls > 2000);

    // Tallies have no times, so under a time filter the segments have to serve.
    let late = exported.read(&["report", "--since", "1ns"]);
    assert!(
        late.contains(&format!(
            "serial.c:{}",
            line("darshan/serial.c", "sizes").number
        )),
        "{late}"
    );
}

#[test]
fn a_parallel_programs_sites_survive() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    let log = trace_parallel(&cluster, &cluster.compile("counted.c", &[]));
    let exported = export(&log, &[]);
    assert_survives(&log, &exported, &[]);
    assert_survives(&log, &exported, &["--rank", "1"]);
}

#[test]
fn dxt_prints_stacks_as_comments_below_unchanged_rows() {
    let scratch = Scratch::new();
    let exported = export(&trace_serial(&scratch), &[]);
    let text = exported.read(&["darshan", "dxt", "--stacks"]);
    let plain = text.lines().filter(|line| !line.starts_with("#\t"));
    assert!(plain.eq(exported.read(&["darshan", "dxt"]).lines()));

    let lines = Vec::from_iter(text.lines());
    for (marker, length, calls) in [("consecutive", "4096", 10), ("strided", "100", 7)] {
        let site = line("darshan/serial.c", marker);
        let frame = format!("#\tpatterns\t{}:{}", site.file.display(), site.number);
        let rows = lines.windows(2).filter(|pair| pair[1] == frame);
        let lengths = rows.map(|pair| pair[0].split_whitespace().nth(5).unwrap());
        assert_eq!(Vec::from_iter(lengths), vec![length; calls]);
    }
}

#[test]
fn without_its_trailer_a_log_keeps_its_rows_and_says_what_is_missing() {
    let scratch = Scratch::new();
    let trace = trace_serial(&scratch);
    let (whole, bare) = (export(&trace, &[]), export(&trace, &["--no-stacks"]));
    let [mut bytes, regions] = [&whole, &bare].map(|log| std::fs::read(&log.path).unwrap());
    assert!(bytes[regions.len()..].starts_with(b"WAKESTAK"));
    *bytes.last_mut().unwrap() ^= 1;
    let damaged = Log::at(&scratch.path("damaged.darshan"));
    std::fs::write(&damaged.path, bytes).unwrap();

    let dxt = scratch
        .job(WAKELINE)
        .args(["darshan", "dxt", "--stacks", "--strict"]);
    for (log, warning, code) in [(&bare, "no stacks", 0), (&damaged, "checksum is wrong", 1)] {
        let outcome = dxt.clone().arg(&log.path).untraced();
        assert!(outcome.stderr.contains(warning), "{outcome:?}");
        assert_eq!(outcome.status.code(), Some(code));
        assert_eq!(outcome.stdout, whole.read(&["darshan", "dxt"]));
        let report = log.report();
        assert!(report.sites.is_empty());
        assert_eq!(report.file(&scratch.logged("draft")).bytes_written, 3);
    }
    assert!(
        damaged
            .read(&["report"])
            .contains("stack trailer is damaged")
    );
}

#[test]
fn the_gaps_of_a_run_survive() {
    let scratch = Scratch::new();
    let program = scratch.compile("darshan/serial.c", &["-static"]);
    let debugged = scratch.job("strace").args(["-o", "/dev/null"]).arg(program);
    let report = export(&debugged.trace(), &[]).read(&["report", "--json"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["gaps"][0]["reason"], "static");
}
