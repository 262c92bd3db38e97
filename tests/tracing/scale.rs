//! Exact counts on large runs.

use std::collections::BTreeSet;

use crate::support::{Scratch, line};

#[test]
fn a_million_events_on_four_threads() {
    const THREADS: u64 = 4;
    const WRITES: u64 = 250_000;
    let scratch = Scratch::in_memory();
    let sizes = [format!("-DTHREADS={THREADS}"), format!("-DWRITES={WRITES}")];
    let program = scratch.compile("many_events.c", &[&sizes[0], &sizes[1]]);
    let trace = scratch.job(program).trace();
    trace.assert_complete();
    assert_eq!(trace.info().events, THREADS * (WRITES + 2));

    let report = trace.report();
    assert!(report.gaps.is_empty(), "{:#?}", report.gaps);
    assert_eq!(report.totals.bytes_written, THREADS * WRITES);
    for thread in 0..THREADS {
        let file = report.file(&scratch.logged(&format!("thread-{thread}")));
        assert_eq!((file.writes, file.bytes_written), (WRITES, WRITES));
    }
    for marker in ["write", "pwrite"] {
        let site = report.site(&line("many_events.c", marker));
        assert_eq!(site.totals.calls, THREADS * WRITES / 2);
    }

    // One thread's events, in full: none is lost, repeated or out of order.
    let events = trace.events_with(&["--path", &scratch.logged("thread-0")]);
    assert_eq!(events.len() as u64, WRITES + 2);
    for (index, pair) in (0..).zip(events[1..].chunks_exact(2)) {
        let seen = [0, 1].map(|at| (&*pair[at].call, pair[at].offset, pair[at].tid));
        let tid = events[0].tid;
        assert_eq!(
            seen,
            [
                ("write", Some(index), tid),
                ("pwrite", Some(2 * index), tid)
            ]
        );
    }
}

#[test]
fn a_hundred_thousand_files() {
    const FILES: u64 = 100_000;
    let scratch = Scratch::in_memory();
    let program = scratch.compile("many_files.c", &[&format!("-DFILES={FILES}")]);
    let trace = scratch.job(program).trace();
    trace.assert_complete();
    let info = trace.info();
    assert_eq!((info.files, info.events), (FILES, 4 * FILES));

    let (folder, mut seen) = (scratch.logged(""), BTreeSet::new());
    for file in trace.report().files {
        let index: u64 = file.path.strip_prefix(&folder).unwrap().parse().unwrap();
        let counts = (file.totals.calls, file.totals.bytes_written);
        assert_eq!(counts, (4, index % 7 + 1), "{}", file.path);
        seen.insert(index);
    }
    assert!(seen.into_iter().eq(0..FILES));
}
