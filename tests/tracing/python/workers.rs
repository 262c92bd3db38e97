//! `multiprocessing`.

use std::collections::BTreeSet;
use std::fs;

use super::interpreters::Python;
use super::{events, line};
use crate::support::Scratch;

fn check_pool(start_method: &str) {
    let lines = ["read", "task"].map(|marker| line("pool.py", marker));
    for python in Python::all() {
        let scratch = Scratch::new();
        let trace = python.job(&scratch, "pool.py").arg(start_method).trace();
        let mut logged = BTreeSet::new();
        for read in events(&trace, &scratch, "input-*", "read") {
            assert_eq!(read.own_lines()[..2], lines);
            assert_eq!(read.place().as_ref(), lines.first());
            let (number, bytes) = (read.path.rsplit('-').next().unwrap(), read.bytes.unwrap());
            assert!(bytes == 0 || logged.insert(format!("{number} {} {bytes}", read.pid)));
        }
        assert_eq!(logged.len(), 3);
        assert!(trace.outcome.stdout.lines().eq(&logged), "{logged:?}");
        trace.assert_complete();
    }
}

#[test]
fn forked_workers_reads_are_theirs_and_counted_once() {
    check_pool("fork");
}

#[test]
fn spawned_workers_reads_are_theirs_and_counted_once() {
    check_pool("spawn");
}

#[test]
fn fork_server_workers_reads_are_theirs_and_counted_once() {
    check_pool("forkserver");
}

#[test]
fn big_imports_leave_room_for_100_000_files() {
    const FILES: u64 = 100_000;
    let Some(python) = Python::with_packages() else {
        return;
    };
    let scratch = Scratch::in_memory();
    let folder = scratch.work();
    // Links, because each file with contents would take a page of memory.
    for number in 0..FILES {
        let path = folder.join(number.to_string());
        match number % 1000 {
            0 => fs::write(path, "pixels").unwrap(),
            rest => fs::hard_link(folder.join((number - rest).to_string()), path).unwrap(),
        }
    }
    let job = python.job(&scratch, "loader.py").arg(&folder);
    let trace = job.arg(FILES.to_string()).trace();
    trace.assert_complete();

    let report = trace.report();
    let files = report.files.iter();
    let read = files.filter(|file| file.path.starts_with(&scratch.logged("")));
    assert_eq!(
        read.filter(|file| file.totals.bytes_read == 6).count() as u64,
        FILES
    );
    let site = &report.site(&line("loader.py", "read")).totals;
    assert_eq!((site.reads, site.bytes_read), (FILES, 6 * FILES));
}
