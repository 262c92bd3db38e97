//! The rules on inputs that count calls.

use wakeline_model::{
    Activity, CallSums, FileCounters, Layer, PathId, ProcessId, RankBalance, RankShare, Transfers,
};

use crate::run::{MIB, MS, Run};

/// Transfers of one size, in order.
pub fn transfers(calls: u64, size: u64, duration_ms: u64) -> Transfers {
    let mut sizes = [0; 10];
    sizes[Transfers::SIZE_LIMITS.partition_point(|limit| *limit < size)] = calls;
    Transfers {
        all: CallSums {
            calls,
            bytes: calls * size,
            duration_ns: duration_ms * MS,
        },
        sizes: Some(sizes),
        sequential: Some(calls - 1),
        consecutive: Some(calls - 1),
        extent: Some(calls * size),
        ..Transfers::default()
    }
}

/// A job of four ranks that all used one file.
fn shared(describe: impl FnOnce(&mut FileCounters)) -> Run {
    let mut record = FileCounters::new(PathId(0), None, Layer::Posix);
    record.opens = 4;
    describe(&mut record);
    let mut run = Run::of_ranks(4);
    run.counters.push(record);
    run
}

#[test]
fn small_writes_name_their_file_and_allow_for_the_ranks() {
    let findings =
        shared(|it| it.writes = transfers(4000, 8, 800)).expect(&[("small_transfers", 200)]);
    assert_eq!(
        (&findings[0].site, &*findings[0].paths[0]),
        (&None, &b"/d/0"[..])
    );
    shared(|it| it.writes = transfers(4000, MIB, 800)).expect(&[]);
}

#[test]
fn buffered_calls_are_not_small_unless_flushed() {
    let of = |flushes| {
        shared(|record| {
            (record.layer, record.syncs) = (Layer::Stdio, Some(flushes));
            record.writes = transfers(4000, 8, 800);
        })
    };
    of(0).expect(&[]);
    of(4000).expect(&[("frequent_syncs", 200)]);
}

#[test]
fn order_extent_and_alignment_show_four_more_faults() {
    let random = shared(|record| {
        record.reads = transfers(4000, 8, 800);
        record.reads.consecutive = Some(0);
    });
    random.expect(&[("random_access", 200)]);
    let reread = shared(|record| {
        record.reads = transfers(4000, MIB, 800);
        record.reads.extent = Some(100 * MIB);
    });
    reread.expect(&[("repeated_reads", 180)]);
    let overlap = shared(|record| {
        record.writes = transfers(4000, MIB, 800);
        record.writes.extent = Some(1000 * MIB);
    });
    overlap.expect(&[("overlapping_writes", 150)]);
    let misaligned = shared(|record| {
        record.writes = transfers(4000, 7 * MIB, 800);
        record.writes.consecutive = Some(0);
        (record.misaligned, record.alignment_bytes) = (Some(4000), Some(MIB));
    });
    misaligned.expect(&[("misaligned", 50)]);
}

#[test]
fn the_time_of_other_calls_is_shared_out() {
    let run = shared(|record| {
        (record.opens, record.stats) = (1000, Some(7000));
        record.metadata_ns = 3600 * MS;
    });
    run.expect(&[("lookup_storm", 600), ("repeated_opens", 300)]);
}

#[test]
fn files_of_one_name_pattern_make_one_finding() {
    let mut run = Run::of_ranks(4);
    for file in 0..2000 {
        let mut record = FileCounters::new(PathId(file), Some(ProcessId(file % 4)), Layer::Posix);
        (record.opens, record.metadata_ns) = (1, MS);
        record.writes = transfers(1, 100, 0);
        run.counters.push(record);
    }
    run.expect(&[("tiny_files", 500)]);
}

#[test]
fn a_shared_record_shows_its_slowest_rank() {
    let run = shared(|record| {
        record.writes = transfers(4000, MIB, 1100);
        let slowest = RankShare {
            rank: 3,
            bytes: 1000 * MIB,
            duration_ns: 800 * MS,
        };
        record.balance = Some(RankBalance {
            slowest,
            ..RankBalance::default()
        });
    });
    run.expect(&[("straggler", 700)]);
}

#[test]
fn only_independent_mpi_calls_are_judged_and_only_once() {
    let of = |collective| {
        let mut run = shared(|record| {
            record.beneath_mpiio = true;
            record.writes = transfers(4000, 8, 700);
            record.writes.consecutive = Some(0);
        });
        let mut outer = FileCounters::new(PathId(0), None, Layer::MpiIo);
        outer.writes = transfers(4000, 8, 800);
        outer.writes.collective = Some(collective);
        run.counters.push(outer);
        run
    };
    of(0).expect(&[("independent_mpiio", 200)]);
    of(4000).expect(&[]);
}

#[test]
fn calls_that_are_both_counted_and_traced_are_judged_once() {
    for traced in [500, 1000] {
        let mut run = Run::of_one_thread(|thread| thread.in_order("pwrite", traced, 8, 100_000));
        let mut record = FileCounters::new(PathId(0), Some(ProcessId(0)), Layer::Posix);
        record.writes = transfers(1000, 8, 100);
        record.writes.traced = transfers(traced, 8, traced / 10).all;
        run.counters.push(record);
        run.expect(&[("small_transfers", 100)]);
    }
}

#[test]
fn one_rank_shares_no_file_and_calls_that_move_nothing_are_not_sieved() {
    for (ranks, bytes) in [(1, 0), (1, 8), (4, 0)] {
        let mut outer = FileCounters::new(PathId(0), None, Layer::MpiIo);
        let mut inner = FileCounters::new(PathId(0), None, Layer::Posix);
        (outer.writes, inner.writes) = (transfers(19, bytes, 800), transfers(19, 100, 700));
        inner.beneath_mpiio = true;
        let mut run = Run::of_ranks(ranks);
        run.counters.extend([outer, inner]);
        let findings = run.findings();
        assert!(
            findings.iter().all(|it| it.rule != "independent_mpiio"),
            "{findings:#?}"
        );
    }
}

#[test]
fn a_stream_that_seeks_for_each_value_pays_for_its_seeks() {
    let of = |seeks| {
        shared(|record| {
            (record.layer, record.seeks, record.metadata_ns) =
                (Layer::Stdio, Some(seeks), 3600 * MS);
            record.reads = transfers(4_000_000, 2, 400);
        })
    };
    of(4).expect(&[]);
    of(4_000_000).expect(&[("random_access", 1000)]);
}

#[test]
fn calls_that_are_judged_by_counters_have_the_line_of_their_events() {
    let mut run = Run::of_one_thread(|thread| {
        thread.in_order("pwrite", 2, MIB, 5 * MS);
        thread.line = 7;
        thread.in_order("pwrite", 20, 8, 100_000);
    });
    let mut record = FileCounters::new(PathId(0), Some(ProcessId(0)), Layer::Posix);
    record.writes = transfers(1000, 8, 100);
    run.counters.push(record);
    let found = run.expect(&[("small_transfers", 100)]);
    assert_eq!(found[0].site.as_ref().unwrap().line, Some(7));
}

#[test]
fn bytes_over_time_show_ranks_that_take_turns() {
    // Each of eight ranks writes a file for two intervals, from the one that `start` gives.
    let of = |start: fn(usize) -> usize| {
        let mut run = Run::of_ranks(8);
        for rank in 0..8 {
            let (process, mut bytes_written) = (ProcessId(rank), vec![0; 100]);
            bytes_written[start(rank as usize)..][..2].fill(50 * MIB);
            run.activity.push(Activity {
                process,
                layer: Layer::Posix,
                interval_ns: 100 * MS,
                bytes_read: vec![0; 100],
                bytes_written,
            });
            let mut record = FileCounters::new(PathId(rank), Some(process), Layer::Posix);
            record.writes = transfers(100, MIB, 200);
            run.counters.push(record);
        }
        run
    };
    of(|rank| 2 * rank).expect(&[("ranks_take_turns", 1200)]);
    of(|_| 0).expect(&[]);
    // With other work between, none waits for the one before.
    of(|rank| 10 * rank).expect(&[]);
    of(|rank| 2 * rank + rank / 2).expect(&[]);
}
