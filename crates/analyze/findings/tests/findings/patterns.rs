//! Where each rule draws its line.

use wakeline_model::{CallId, Layer, ParentCall};
use wakeline_summary::Amount;

use crate::run::{MIB, MS, Run, Thread};

#[test]
fn appends_that_interleave_are_small_and_not_scattered() {
    let of = |name| {
        Run::of_one_thread(|thread| {
            (0..1000).for_each(|line| _ = thread.transfer(name, line * 20, 10, 100_000));
        })
    };
    for call in ["write", "__write", "readv", "__read_chk"] {
        of(call).expect(&[("small_transfers", 100)]);
    }
    let findings = of("pwrite").expect(&[("random_access", 100)]);
    assert!(findings[0].reason.contains("strided"));
}

#[test]
fn the_starts_of_long_runs_are_not_scattered_even_if_they_stall() {
    let run = Run::of_one_thread(|thread| {
        for call in 0..5000_u64 {
            let (run, step) = (call / 100, call % 100);
            let ns = if step == 0 { 20 * MS } else { 100_000 };
            thread.transfer("pwrite", run * run * MIB + step * 8, 8, ns);
        }
    });
    let rules = Vec::from_iter(run.findings().iter().map(|it| it.rule));
    assert_eq!(rules, ["small_transfers"]);
}

#[test]
fn large_requests_may_jump() {
    let run = Run::of_one_thread(|thread| {
        (0..100).for_each(|n| _ = thread.transfer("pread", n * n * MIB, MIB, 5 * MS));
    });
    run.expect(&[]);
}

#[test]
fn of_two_lines_that_read_a_file_the_later_is_named() {
    let run = Run::of_one_thread(|thread| {
        thread.line = 5;
        thread.in_order("pread", 2000, MIB, MS);
        thread.line = 3;
        thread.in_order("pread", 4000, MIB / 2, MS / 20);
    });
    let findings = run.expect(&[("repeated_reads", 200)]);
    assert_eq!(findings[0].site.as_ref().unwrap().line, Some(3));
}

#[test]
fn bytes_that_changed_or_that_another_process_read_are_not_read_again() {
    let mut run = Run::new(2);
    run.thread(0, |it| {
        (0..50).for_each(|_| it.in_order("pread", 4, MIB, MS))
    });
    run.expect(&[("repeated_reads", 196)]);
    run.thread(1, |it| {
        (0..50).for_each(|_| it.in_order("pwrite", 4, MIB, MS))
    });
    run.expect(&[]);

    let mut run = Run::new(8);
    (0..8).for_each(|process| run.thread(process, |it| it.in_order("pread", 100, MIB, MS)));
    run.expect(&[]);
}

fn visit(thread: &mut Thread, offset: u64, bytes: u64) {
    thread.line = 1;
    thread.call("open", 60_000);
    thread.line = 2;
    thread.transfer("pwrite", offset, bytes, 50_000);
    thread.line = 3;
    thread.call("close", 40_000);
}

#[test]
fn an_open_is_charged_with_its_close_and_for_a_tiny_file_with_its_write() {
    let run = Run::of_one_thread(|thread| (0..1000).for_each(|n| visit(thread, n, 1)));
    let findings = run.expect(&[("repeated_opens", 100)]);
    assert_eq!(findings[0].site.as_ref().unwrap().line, Some(1));

    let of_files = |bytes| {
        Run::of_one_thread(|thread| {
            for file in 0..1000 {
                thread.file = file;
                visit(thread, 0, bytes);
            }
        })
    };
    let findings = of_files(1).expect(&[("tiny_files", 150)]);
    assert!(matches!(findings[0].files, Amount::Estimate(750..=1000)));
    of_files(MIB).expect(&[]);
}

#[test]
fn lookups_are_a_storm_if_they_repeat_or_fail() {
    let of = |files: u32, errno| {
        Run::of_one_thread(|thread| {
            for number in 0..2000 {
                thread.file = number % files;
                thread.call("stat", 100_000).errno = errno;
            }
        })
    };
    of(2000, 0).expect(&[]);
    of(100, 0).expect(&[("lookup_storm", 190)]);
    of(2000, 2).expect(&[("lookup_storm", 200)]);
}

#[test]
fn syncs_with_much_to_store_are_needed() {
    let of = |bytes| {
        Run::of_one_thread(|thread| {
            for number in 0..100 {
                thread.transfer("pwrite", number * bytes, bytes, 1000);
                thread.call("fsync", 10 * MS);
            }
        })
    };
    of(100).expect(&[("frequent_syncs", 990)]);
    of(8 * MIB).expect(&[]);
}

#[test]
fn misalignment_in_order_needs_the_evidence_of_faster_aligned_requests() {
    let of = |aligned_ns| {
        Run::of_one_thread(|thread| {
            (0..100).for_each(|n| _ = thread.transfer("pwrite", 7 + n * MIB, MIB, 3 * MS));
            thread.line = 2;
            thread.in_order("pwrite", 10, MIB, aligned_ns);
        })
    };
    of(MS).expect(&[("misaligned", 200)]);
    of(3 * MS).expect(&[]);
}

#[test]
fn ranks_overlap_by_their_halos_and_not_by_rewriting_their_own_parts() {
    let of = |halo: u64| {
        let mut run = Run::of_ranks(2);
        for rank in 0..2 {
            let start = u64::from(rank) * (100 * MIB - halo);
            run.thread(rank, |thread| {
                (0..3).for_each(|_| _ = thread.transfer("pwrite", start, 100 * MIB, 100 * MS));
            });
        }
        run
    };
    of(0).expect(&[]);
    // Half of the shared 40 MiB need not be written, at each of the three steps.
    of(40 * MIB).expect(&[("overlapping_writes", 60)]);
}

#[test]
fn a_rank_straggles_by_its_load_or_by_its_speed() {
    let of = |calls: u64, each_ns: u64, stall_ns: u64| {
        let mut run = Run::of_ranks(4);
        for rank in 0..4 {
            run.thread(rank, |thread| {
                thread.file = rank;
                let own = if rank == 2 {
                    (calls, each_ns, stall_ns)
                } else {
                    (100, MS, MS)
                };
                thread.in_order("pwrite", own.0, MIB, own.1);
                thread.transfer("pwrite", own.0 * MIB, MIB, own.2);
            });
        }
        run
    };
    of(100, MS, 900 * MS).expect(&[("storage_stall", 700)]);
    of(500, MS, MS).expect(&[("straggler", 300)]);
    let findings = of(100, 5 * MS, MS).expect(&[("straggler", 400)]);
    assert!(findings[0].evidence.contains(&("rank", Amount::Rank(2))));
    assert_eq!(&*findings[0].paths[0], b"/d/2");
}

#[test]
fn mpi_calls_are_judged_in_place_of_the_calls_beneath_them() {
    let of = |name| {
        let mut run = Run::of_ranks(2);
        for rank in 0..2 {
            run.thread(rank, |thread| {
                let outer = thread.transfer(name, rank.into(), 900, 100 * MS);
                let call: CallId = outer.call;
                let parents = outer
                    .parents
                    .with(Layer::MpiIo, Some(ParentCall { call, number: 1 }));
                outer.parents = parents;
                thread.now_ns = 1;
                for piece in 0..900 {
                    let offset = piece * 2 + u64::from(rank);
                    thread.transfer("pwrite", offset, 1, 100_000).parents = parents;
                }
            });
        }
        run
    };
    of("MPI_File_write").expect(&[("independent_mpiio", 100)]);
    of("MPI_File_write_all").expect(&[("fine_view", 100)]);
}
