//! Causes that lie in what happens to a file as a whole, and what a filter leaves of a finding.

use wakeline_findings::summarize;
use wakeline_model::PathId;
use wakeline_summary::{Filter, PathPattern};

use crate::run::{MIB, MS, Run, Thread};

const O_WRONLY: u32 = 1;
const CREATE: u32 = 0o101;
const O_SYNC: u32 = 0o4010000;

/// Writes a version of `file` in 3 ms, and renames it in 2 ms more.
fn save(thread: &mut Thread, file: u32, name: u32) {
    (thread.line, thread.file) = (1, file);
    thread.call("open", MS / 2).flags = Some(CREATE);
    thread.line = 2;
    thread.transfer("pwrite", 0, MIB, 2 * MS);
    thread.call("close", MS / 2);
    thread.line = 3;
    if name != file {
        thread.call("rename", 2 * MS).other_path = Some(PathId(name));
    }
}

fn load(thread: &mut Thread, file: u32) {
    (thread.line, thread.file) = (4, file);
    thread.transfer("pread", 0, MIB, MS);
}

fn repeat(step: impl Fn(&mut Thread, u32)) -> Run {
    Run::of_one_thread(|thread| (1..=100).for_each(|number| step(thread, number)))
}

#[test]
fn a_rewrite_costs_all_the_calls_on_its_file_under_any_name() {
    let findings = repeat(|it, _| save(it, 0, 0)).expect(&[("rewrites", 297)]);
    assert_eq!(findings[0].site.as_ref().unwrap().line, Some(2));
    repeat(|it, number| save(it, number, 0)).expect(&[("rewrites", 495)]);
    let update = |it: &mut Thread, number| {
        load(it, 0);
        save(it, number, 0);
    };
    repeat(update).expect(&[("rewrites", 594)]);
}

#[test]
fn versions_that_are_kept_or_handed_on_are_needed() {
    let has = |run: Run, rule| run.findings().iter().any(|it| it.rule == rule);
    assert!(!has(repeat(|it, number| save(it, 0, number)), "rewrites"));
    let hand_on = |it: &mut Thread, _| {
        save(it, 1, 0);
        load(it, 0);
    };
    assert!(!has(repeat(hand_on), "rewrites") && !has(repeat(hand_on), "repeated_reads"));
}

#[test]
fn syncs_are_of_scratch_files_if_those_are_read_back_and_gone_in_the_end() {
    let of = |calls: &[&str]| {
        repeat(|thread, number| {
            thread.file = number;
            thread.call("open", 0).flags = Some(CREATE);
            thread.transfer("pwrite", 0, MIB / 8, 0);
            thread.call("fsync", MS);
            calls
                .iter()
                .for_each(|name| _ = thread.transfer(name, 0, MIB / 8, 0));
        })
    };
    of(&["pread", "unlink"]).expect(&[("scratch_files", 100)]);
    for kept in [&["pread"][..], &["unlink"], &["pread", "link", "unlink"]] {
        of(kept).expect(&[("frequent_syncs", 88)]);
    }
}

#[test]
fn one_update_in_place_is_no_rewrite() {
    let run = Run::of_one_thread(|thread| {
        thread.in_order("pwrite", 200, MIB, 0);
        thread.line = 2;
        (0..100).for_each(|number| _ = thread.transfer("pwrite", 2 * number * MIB, MIB, MS));
    });
    run.expect(&[]);
}

#[test]
fn the_flags_of_an_open_explain_slow_writes_in_later_blocks() {
    let of = |flags, bytes| {
        Run::of_one_thread(|thread| {
            thread.call("open", 0).flags = Some(flags);
            thread.in_order("pwrite", 3000, bytes, MS / 10);
        })
    };
    of(O_WRONLY | O_SYNC, 8).expect(&[("synchronous_io", 300)]);
    of(O_WRONLY, 8).expect(&[("small_transfers", 300)]);
    of(O_WRONLY | O_SYNC, 4 * MIB).expect(&[]);
}

#[test]
fn a_listing_repeats_only_if_it_begins_again_on_the_same_folder() {
    let of = |folders, refills| {
        repeat(|thread, number| {
            thread.file = number % folders;
            thread.call("readdir", MS).buffered_calls = u64::from(refills && number > 1);
        })
    };
    of(2, false).expect(&[("repeated_listings", 98)]);
    of(100, false).expect(&[]);
    of(1, true).expect(&[]);
}

#[test]
fn one_long_wait_for_a_lock_counts_and_quick_locks_do_not() {
    let of = |wait_ns| {
        repeat(|it, number| _ = it.call("flock", if number == 9 { wait_ns } else { MS / 5 }))
    };
    of(500 * MS).expect(&[("lock_waits", 500)]);
    of(0).expect(&[]);
}

#[test]
fn stalls_are_told_from_the_fault_around_them_and_from_slow_storage() {
    let of = |usual_ns, stall_ns| {
        repeat(|thread, number| {
            let ns = if number % 25 == 0 { stall_ns } else { usual_ns };
            thread.transfer("pread", u64::from(number) * 8, 8, ns);
        })
    };
    of(MS, 1000 * MS).expect(&[("storage_stall", 4000), ("small_transfers", 96)]);
    of(200 * MS, 200 * MS).expect(&[("small_transfers", 20_000)]);
    let alone = |bytes| Run::of_one_thread(|it| _ = it.transfer("pread", 0, bytes, 4000 * MS));
    alone(4096).expect(&[("storage_stall", 4000)]);
    alone(400 * MIB).expect(&[]);
}

#[test]
fn a_call_that_nothing_waits_for_saves_nothing() {
    Run::of_one_thread(|it| it.in_order("aio_write", 100, 8, 10 * MS)).expect(&[]);
}

#[test]
fn a_filter_that_keeps_all_its_calls_leaves_a_finding_as_it_is() {
    let mut run = Run::new(2);
    run.catalog.processes[0].pid = 7;
    run.thread(0, |thread| {
        thread.now_ns = 1000 * MS;
        thread.in_order("pread", 500, 8192, MS);
        (thread.line, thread.file) = (2, 1);
        thread.in_order("pwrite", 100, 8, MS);
        (thread.line, thread.file) = (3, 2);
        (0..50).for_each(|_| thread.in_order("pread", 1, 9000, MS));
    });
    // What the others depend on: the storage's speed, an open's flags, and a change to a file.
    run.thread(1, |thread| {
        (thread.line, thread.file) = (4, 9);
        thread.in_order("pread", 20, MIB, MS);
        thread.file = 1;
        thread.call("open", 0).flags = Some(O_WRONLY | O_SYNC);
        thread.file = 2;
        thread.transfer("pwrite", 0, MIB, 0);
    });
    let whole = run.expect(&[("small_transfers", 496), ("synchronous_io", 100)]);
    let paths = vec![PathPattern::new(b"/d/[012]").unwrap()];
    for filter in [
        Filter {
            paths,
            ..Filter::default()
        },
        Filter {
            pids: vec![7],
            ..Filter::default()
        },
        Filter {
            since_ns: Some(900 * MS),
            ..Filter::default()
        },
    ] {
        assert_eq!(
            summarize(&run, &filter, &|_| {}).findings,
            whole,
            "{filter:?}"
        );
    }
}
