//! Installed programs: the bytes of each file against `strace`, and results against an untraced run.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Scratch, Trace};

/// Lines in no order, the same every time.
fn shuffled_lines(count: u64) -> String {
    let line = |index: u64| format!("{:x}\n", index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..count).map(line).collect()
}

#[test]
fn tar_packs_and_unpacks() {
    let scratch = Scratch::in_memory();
    for index in 0..40 {
        let folder = scratch.path(format!("tree/{}/deep", index % 5));
        fs::create_dir_all(&folder).unwrap();
        let content = shuffled_lines(index * index * 3);
        fs::write(folder.join(format!("file {index}")), content).unwrap();
    }
    let script = "tar -czf all.tgz -C .. tree && tar -xvzf all.tgz";
    let job = scratch.job("sh").args(["-c", script]);
    let trace = job.trace_against_strace(|path| path);
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    let unpacked = scratch.logged("tree/4/deep/file 39");
    let size = fs::metadata(&unpacked).unwrap().len();
    assert_eq!(trace.report().file(&unpacked).bytes_written, size);
}

#[test]
fn sort_merges_temporary_files_on_threads() {
    let scratch = Scratch::in_memory();
    // `sort` starts a thread only for a buffer of at least 131,072 lines. Either thread may write
    // the whole of one, so there are several.
    fs::write(scratch.path("lines"), shuffled_lines(1_300_000)).unwrap();
    let flags = ["--parallel=2", "-S16M", "-T.", "-o", "ordered", "../lines"];
    let temporary = scratch.logged("sort");
    let trace = (scratch.job("sort").args(flags)).trace_against_strace(|path| {
        match path.starts_with(&temporary) {
            true => "temporary",
            false => path,
        }
    });
    let mut writes = trace.events_with(&["--path", &format!("{temporary}*")]);
    writes.retain(|event| event.op == "write");
    assert!(BTreeSet::from_iter(writes.iter().map(|event| &event.path)).len() > 1);
    assert!(writes.iter().any(|event| event.tid != event.pid));
}

#[test]
fn dd_copies_between_offsets() {
    let scratch = Scratch::new();
    fs::write(scratch.path("input"), shuffled_lines(10_000)).unwrap();
    let operands = "if=../input of=copy ibs=1000 obs=700 skip=3 seek=2 count=70 status=noxfer";
    let trace = (scratch.job("dd").args(operands.split(' '))).trace_against_strace(|path| path);
    let writes = trace.events_on(&scratch.logged("copy"), "write");
    let offsets = writes.iter().map(|event| event.offset.unwrap());
    assert_eq!(
        Vec::from_iter(offsets),
        Vec::from_iter((2..102).map(|block| block * 700))
    );
}

#[test]
fn sqlite3_commits_through_its_journal() {
    let scratch = Scratch::in_memory();
    let statements = "CREATE TABLE t(id INTEGER PRIMARY KEY, text);
        INSERT INTO t SELECT value, printf('%0200d', value) FROM generate_series(1, 3000);
        UPDATE t SET text = 'short' WHERE id % 3 = 0;
        SELECT count(*), sum(length(text)) FROM t;";
    let job = scratch
        .job("sqlite3")
        .args(["-init", "/dev/null", "db", statements]);
    let trace = job.trace_against_strace(|path| path);
    assert_eq!(trace.outcome.stdout, "3000|405000\n");
    let journal = scratch.logged("db-journal");
    assert_eq!(trace.events_on(&journal, "unlink").len(), 3);
    assert!(!trace.events_on(&journal, "sync").is_empty());
}

/// Two jobs each write a file in random order, and then read it.
fn fio(engine: &str, [read, write]: [&str; 2], threads: bool) {
    const FILE_BYTES: u64 = 256 << 10;
    let scratch = Scratch::in_memory();
    // `cut` keeps the part of the report that holds no timings: name, error, KiB read and written.
    let script = format!(
        "fio --ioengine={engine} --thread={} --name=job --numjobs=2 --size={FILE_BYTES} --bs=4k \
         --rw=randwrite --verify=pattern --verify_pattern=0x5a --verify_state_save=0 \
         --clocksource=clock_gettime --disk_util=0 --minimal | cut -d';' -f3,5,6,47",
        u8::from(threads)
    );
    let trace = (scratch.job("sh").args(["-c", &script])).trace_against_strace(|path| path);
    assert_eq!(trace.outcome.stdout, "job;0;256;256\n".repeat(2));

    let workers = ["job.0.0", "job.1.0"].map(|name| {
        let path = scratch.logged(name);
        let [reader, writer] = [("read", read), ("write", write)]
            .map(|(op, call)| covering_thread(&trace, &path, op, call, FILE_BYTES));
        assert_eq!(reader, writer);
        writer
    });
    let [(first_pid, first_tid), (second_pid, second_tid)] = workers;
    assert_ne!(first_tid, second_tid);
    assert_eq!(first_pid == second_pid, threads);

    let processes = trace.report().processes;
    let [first, second] =
        [first_pid, second_pid].map(|pid| processes.iter().find(|row| row.pid == pid).unwrap());
    assert!(first.parent_pid.is_some() && first.parent_pid == second.parent_pid);
    let jobs_in_process = if threads { 2 } else { 1 };
    assert_eq!(first.totals.bytes_written, jobs_in_process * FILE_BYTES);
}

/// Requires that one thread's calls cover the file exactly once. Gives its process and thread.
fn covering_thread(trace: &Trace, path: &str, op: &str, call: &str, size: u64) -> (u32, u32) {
    let mut events = trace.events_on(path, op);
    events.sort_by_key(|event| event.offset);
    let mut end = 0;
    for event in &events {
        assert_eq!((&*event.call, event.offset), (call, Some(end)));
        assert_eq!(event.tid, events[0].tid);
        end += event.bytes.unwrap();
    }
    assert_eq!(end, size);
    (events[0].pid, events[0].tid)
}

macro_rules! engines {
    ($($engine:ident: $calls:expr,)*) => {$(
        mod $engine {
            #[test]
            fn fio_on_threads() {
                super::fio(stringify!($engine), $calls, true);
            }

            #[test]
            fn fio_in_forked_jobs() {
                super::fio(stringify!($engine), $calls, false);
            }
        }
    )*};
}

engines! {
    sync: ["read", "write"],
    psync: ["pread64", "pwrite64"],
    vsync: ["readv", "writev"],
    pvsync: ["preadv64", "pwritev64"],
}
