//! The seconds: overlap, counting once, ranking, and what is too little to show.

use proptest::prelude::*;
use wakeline_findings::summarize;
use wakeline_summary::{Filter, Finding};

use crate::run::{MIB, MS, Run, Thread};

/// Takes 200 ms.
fn small_writes(thread: &mut Thread) {
    thread.in_order("pwrite", 2000, 1, 100_000);
}

#[test]
fn threads_side_by_side_save_the_time_of_one_and_in_turns_the_sum() {
    for (processes, pause_ms, saving_ms) in [(1, 0, 200), (4, 0, 200), (1, 200, 800), (4, 900, 800)]
    {
        let mut run = Run::new(processes);
        for number in 0..4 {
            run.thread(number % processes, |thread| {
                (thread.file, thread.now_ns) = (number, u64::from(number) * pause_ms * MS);
                small_writes(thread);
            });
        }
        let findings = run.expect(&[("small_transfers", saving_ms)]);
        assert!(findings[0].duration_ns.abs_diff(800 * MS) < MS);
        assert_eq!(findings[0].paths.len(), 4);
    }
}

#[test]
fn threads_that_mostly_compute_overlap_too() {
    let mut run = Run::new(1);
    for number in 0..4 {
        run.thread(0, |thread| {
            (thread.file, thread.now_ns) = (number, u64::from(number) * 200_000);
            for offset in 0..2000 {
                thread.transfer("pwrite", offset, 1, 100_000);
                thread.now_ns += 900_000;
            }
        });
    }
    run.expect(&[("small_transfers", 200)]);
}

#[test]
fn different_lines_at_the_same_time_share_the_saving() {
    let mut run = Run::new(1);
    for line in [1, 2] {
        run.thread(0, |thread| {
            (thread.line, thread.file) = (line, line);
            small_writes(thread);
        });
    }
    run.expect(&[("small_transfers", 100), ("small_transfers", 100)]);
}

#[test]
fn calls_with_two_faults_are_counted_once_and_the_costlier_comes_first() {
    let run = Run::of_one_thread(|thread| {
        for _ in 0..4 {
            thread.in_order("pread", 1500, 1, 100_000);
        }
    });
    run.expect(&[("repeated_reads", 450), ("small_transfers", 150)]);
}

#[test]
fn bytes_cost_what_this_runs_large_requests_took() {
    let medium = |thread: &mut Thread| thread.in_order("pwrite", 2048, 2048, 100_000);
    // With nothing to go by, a third of the time is taken to be the bytes'.
    Run::of_one_thread(medium).expect(&[("small_transfers", 136)]);
    let run = Run::of_one_thread(|thread| {
        medium(thread);
        (thread.line, thread.file) = (2, 2);
        thread.in_order("pwrite", 4, MIB, MS);
    });
    run.expect(&[("small_transfers", 200)]);
}

#[test]
fn too_little_is_not_shown() {
    let of = |calls| Run::of_one_thread(|thread| thread.in_order("pwrite", calls, 1, 100_000));
    of(99).expect(&[]);
    of(103).expect(&[("small_transfers", 10)]);
    let mut hour = of(5000);
    hour.catalog.run.duration_ns = Some(3_600_000 * MS);
    hour.expect(&[]);
}

#[test]
fn one_stall_is_not_blamed_on_the_code() {
    let run = Run::of_one_thread(|thread| {
        thread.in_order("pwrite", 500, 1, 1000);
        thread.transfer("pwrite", 500, 1, 900 * MS);
    });
    run.expect(&[("storage_stall", 900)]);
}

#[test]
fn only_what_passes_the_filter_is_judged() {
    let filter = Filter {
        since_ns: Some(150 * MS),
        ..Filter::default()
    };
    let findings = summarize(&Run::of_one_thread(small_writes), &filter, &|_| {}).findings;
    assert_eq!((findings.len(), findings[0].calls), (1, 500));
}

#[test]
fn the_order_of_blocks_and_events_changes_nothing_even_when_ranges_are_sampled() {
    let mut run = Run::new(2);
    for process in 0..2 {
        run.thread(process, |thread| {
            for number in 0..80_000 {
                thread.file = number as u32 % 1000;
                let record = number / 1000 % 20 * 7 % 20;
                thread.transfer("pread", record * 1000, 10, 10_000);
            }
        });
    }
    let findings = run.expect(&[("repeated_reads", 600), ("small_transfers", 190)]);
    run.reverse();
    assert_eq!(run.findings(), findings);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn no_input_saves_more_than_its_calls_took(
        bursts in proptest::collection::vec(
            (0..3u32, 0..9usize, 0..3u32, any_size(), any_size(), any_size(), 0..3u32),
            1..8,
        )
    ) {
        let names = ["pread", "pwrite", "write", "open", "close", "stat", "fsync",
            "MPI_File_write", "MPI_File_write_all"];
        let mut run = Run::of_ranks(3);
        for (process, call, file, stride, bytes, ns, errno) in bursts {
            run.thread(process, |thread| {
                thread.file = file;
                for number in 0..120 {
                    thread.transfer(names[call], stride.wrapping_mul(number), bytes, ns).errno = errno;
                }
            });
        }
        let summary = summarize(&run, &Filter::default(), &|_| {});
        let savings = || summary.findings.iter().map(|finding| finding.saving_ns);
        prop_assert!(savings().fold(0, u64::saturating_add) <= summary.totals.duration_ns);
        prop_assert!(savings().all(|ns| ns >= Finding::MIN_SAVING_NS));
    }
}

fn any_size() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), Just(100), Just(MIB), Just(u64::MAX), 0..10 * MS]
}

#[test]
fn reading_twice_in_one_open_does_not_make_the_open_needless() {
    let run = Run::of_one_thread(|thread| {
        for file in 0..1000 {
            (thread.line, thread.file) = (1, file);
            thread.call("open", MS);
            thread.transfer("pread", 0, 3000, MS);
            // As numpy.load does.
            thread.line = 2;
            thread.call("dup", 1000);
            thread.transfer("pread", 0, 3000, 1000);
            thread.call("close", 1000);
        }
    });
    let rules = Vec::from_iter(run.findings().iter().map(|it| it.rule));
    assert_eq!(rules, ["tiny_files"]);
}
