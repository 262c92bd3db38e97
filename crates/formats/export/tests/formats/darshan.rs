//! The rules that a comparison with Darshan cannot check: times, and inputs that it never meets.

use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wakeline_darshan::counters::{mpiio, posix, stdio};
use wakeline_darshan::{CounterRecord, Heatmap, Log, Module, Record, Segment};
use wakeline_export::{Exported, Request};
use wakeline_model::{Accounting, Detail, Event, Layer, Op, ProcessId, Stack, StackId, StreamUse};
use wakeline_summary::Filter;

use crate::run::Run;

const SECOND: u64 = 1_000_000_000;
const WRITE: (&str, Layer, Op) = ("pwrite", Layer::Posix, Op::Write);
const READ: (&str, Layer, Op) = ("pread", Layer::Posix, Op::Read);

fn export_with(run: &Run, filter: &Filter) -> (Log, Exported) {
    let (scratch, mut out) = (tempfile::tempdir().unwrap(), Cursor::new(Vec::new()));
    let request = Request {
        source: run,
        filter,
        stacks: true,
        weight: wakeline_summary::Measure::Time,
        uid: Some(0),
        scratch: scratch.path(),
        progress: &|_| {},
    };
    let exported = wakeline_export::darshan::export(&request, &mut out).unwrap();
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    (Log::from_bytes(out.into_inner()).unwrap(), exported)
}

fn export(run: &Run) -> Log {
    export_with(run, &Filter::default()).0
}

fn counters(log: &Log, module: Module) -> Vec<CounterRecord> {
    let counters = |record| match record {
        Ok(Record::Counters(it)) => it,
        other => panic!("{other:?}"),
    };
    log.records(module).map(counters).collect()
}

fn heatmaps(log: &Log) -> Vec<Heatmap> {
    let heatmap = |record| match record {
        Ok(Record::Heatmap(it)) => it,
        other => panic!("{other:?}"),
    };
    log.records(Module::Heatmap).map(heatmap).collect()
}

fn segments(log: &Log) -> Vec<Segment> {
    let (mut dxt, mut batch, mut all) = (log.dxt(Module::DxtPosix), Vec::new(), Vec::new());
    while dxt.next_head().unwrap().is_some() {
        while dxt.next_segments(&mut batch).unwrap().is_some() {
            all.append(&mut batch);
        }
    }
    all
}

/// `call` from one whole second to another, moving `bytes`.
fn timed(call: Event, [start, end]: [u64; 2], bytes: u64) -> Event {
    Event {
        start_ns: start * SECOND,
        duration_ns: Some((end - start) * SECOND),
        bytes: Some(bytes),
        ..call
    }
}

#[test]
fn overlapping_calls_count_in_order_of_completion_and_their_time_once() {
    let mut run = Run::new(&[None]);
    let (write, sync) = (
        run.call(0, WRITE, "/f"),
        run.call(0, ("fsync", Layer::Posix, Op::Sync), "/f"),
    );
    let failed = Event {
        errno: 28,
        ..timed(write, [20, 30], 0)
    };
    let unfinished = Event {
        duration_ns: None,
        ..timed(write, [31, 31], 0)
    };
    run.add([
        timed(write, [1, 5], 10),
        timed(write, [2, 3], 20),
        timed(write, [4, 8], 30),
    ]);
    run.add([timed(sync, [9, 10], 0), failed, unfinished]);
    let log = export(&run);

    assert!(segments(&log).iter().map(|it| it.length).eq([20, 10, 30]));
    let [file] = &counters(&log, Module::Posix)[..] else {
        panic!()
    };
    assert_eq!(
        [posix::WRITES, posix::MAX_WRITE_TIME_SIZE].map(|at| file.integers[at]),
        [3, 10]
    );
    // By Darshan's rule the first second is lost behind the short call: 1 + 2 + 3, and the sync.
    let times = [
        posix::F_WRITE_TIME,
        posix::F_WRITE_START_TIMESTAMP,
        posix::F_WRITE_END_TIMESTAMP,
    ];
    assert_eq!(times.map(|at| file.floats[at]), [7.0, 1.0, 8.0]);
}

#[test]
fn a_file_is_reduced_only_if_every_rank_of_a_parallel_job_used_it() {
    let job = |ranks: &[Option<u32>]| {
        let mut run = Run::new(ranks);
        for (process, seconds, bytes) in [(0, [3, 5], 10), (1, [2, 7], 40), (2, [6, 8], 10)] {
            let write = run.call(process, WRITE, "/f");
            run.add([timed(write, seconds, bytes)]);
        }
        counters(&export(&run), Module::Posix)
    };
    let [file] = &job(&[Some(0), Some(1), Some(2)])[..] else {
        panic!()
    };
    assert_eq!(file.rank, -1);
    for (name, value) in [
        ("BYTES_WRITTEN", 60),
        ("MAX_WRITE_TIME_SIZE", 40),
        ("SLOWEST_RANK", 1),
        ("SLOWEST_RANK_BYTES", 40),
        ("FASTEST_RANK_BYTES", 10),
        ("ACCESS1_COUNT", 2),
        ("MEM_NOT_ALIGNED", -1),
    ] {
        assert_eq!(
            file.integer(&format!("POSIX_{name}")),
            Some(value),
            "{name}"
        );
    }
    for (name, value) in [
        ("WRITE_TIME", 9.0),
        ("WRITE_START_TIMESTAMP", 2.0),
        ("WRITE_END_TIMESTAMP", 8.0),
        ("MAX_WRITE_TIME", 5.0),
        ("FASTEST_RANK_TIME", 2.0),
        ("VARIANCE_RANK_TIME", 2.0),
        ("VARIANCE_RANK_BYTES", 200.0),
        ("READ_START_TIMESTAMP", 0.0),
    ] {
        assert_eq!(
            file.float(&format!("POSIX_F_{name}")),
            Some(value),
            "{name}"
        );
    }
    for (ranks, expected) in [
        ([Some(3), Some(1), Some(0)], [0, 1, 3]),
        ([None; 3], [0, 1, 2]),
    ] {
        assert!(job(&ranks).iter().map(|it| it.rank).eq(expected));
    }
}

#[test]
fn a_ranks_child_counts_as_that_rank_and_the_launcher_is_exported_apart() {
    let mut run = Run::new(&[None, Some(0), Some(1), None]);
    run.catalog.processes[3].parent = Some(ProcessId(2));
    for process in [0, 3] {
        let write = run.call(process, WRITE, "/f");
        run.add([timed(write, [1, 2], process.into())]);
    }
    let shown = |log: &Log| {
        let files = counters(log, Module::Posix).into_iter();
        let files = files.map(|it| (it.rank, it.integers[posix::BYTES_WRITTEN]));
        (log.job().nprocs, Vec::from_iter(files))
    };
    let (log, exported) = export_with(&run, &Filter::default());
    assert_eq!(shown(&log), (2, vec![(1, 3)]));
    assert!(exported.notices[0].contains("--pid"));
    let (log, exported) = export_with(
        &run,
        &Filter {
            pids: vec![100],
            ..Filter::default()
        },
    );
    assert_eq!((shown(&log), exported.notices), ((4, vec![(0, 0)]), vec![]));
}

#[test]
fn heat_maps_widen_with_the_job_and_spread_a_call_over_its_time() {
    for (seconds, width, bins) in [(20, 0.1, 200), (21, 0.2, 105), (3000, 25.6, 118)] {
        let mut run = Run::new(&[None]);
        run.catalog.run.duration_ns = Some(seconds * SECOND);
        let read = run.call(0, READ, "/f");
        run.add([timed(read, [1, 3], 1000)]);
        let [map] = &heatmaps(&export(&run))[..] else {
            panic!()
        };
        assert_eq!((map.bin_width, map.read.len()), (width, bins));
        let shares = (2.0 / width).ceil() as usize;
        let used = &map.read[(1.0 / width) as usize..][..shares];
        assert_eq!(used, vec![1000 / shares as i64; shares]);
        assert!(map.written.iter().all(|bytes| *bytes == 0));
    }
}

#[test]
fn system_calls_stand_in_where_a_stream_has_too_few_details() {
    let passed = |writes, bytes_written| {
        Some(Detail::Stream(StreamUse {
            writes,
            bytes_written,
            ..StreamUse::default()
        }))
    };
    for (call, detail, expected) in [
        // An older log, inline macros after some counted calls, and a kill before the last count.
        ("fprintf", None, [41, 4096]),
        ("__overflow", passed(2, 10), [3, 4096]),
        ("fwrite", passed(40, 4000), [40, 4096]),
        // The buffer was never flushed.
        ("fwrite", passed(40, 5000), [40, 5000]),
    ] {
        let mut run = Run::new(&[None]);
        let write = run.call(0, (call, Layer::Stdio, Op::Write), "/f");
        run.add([Event {
            buffered_calls: 40,
            detail,
            ..timed(write, [1, 2], 4096)
        }]);
        let file = &counters(&export(&run), Module::Stdio)[0];
        assert_eq!(
            [stdio::WRITES, stdio::BYTES_WRITTEN].map(|at| file.integers[at]),
            expected
        );
        assert_eq!(file.integers[stdio::MAX_BYTE_WRITTEN], 4095);
    }
}

#[test]
fn an_open_without_its_communicator_is_collective_if_the_file_is_shared() {
    let mut run = Run::new(&[Some(0), Some(1)]);
    for (process, path) in [(0, "/shared"), (1, "/shared"), (1, "/own")] {
        let open = run.call(process, ("MPI_File_open", Layer::MpiIo, Op::Open), path);
        run.add([Event {
            flags: Some(0o102),
            ..open
        }]);
    }
    let shown = [
        mpiio::COLL_OPENS,
        mpiio::INDEP_OPENS,
        mpiio::HINTS,
        mpiio::MODE,
    ];
    let files = counters(&export(&run), Module::MpiIo);
    let files = Vec::from_iter(files.iter().map(|file| shown.map(|at| file.integers[at])));
    assert_eq!(files, [[2, 0, -1, 9], [0, 1, -1, 9]]);
}

#[test]
fn only_lost_calls_make_modules_partial() {
    for (kind, is_partial) in [("io", true), ("span", false)] {
        let mut run = Run::new(&[None]);
        let write = run.call(0, WRITE, "/f");
        run.add([timed(write, [1, 2], 1)]);
        let dropped = [("spool_limit".into(), 3)].into();
        run.catalog.accounting = vec![Accounting {
            kind: kind.into(),
            counted: None,
            recorded: 1,
            dropped,
        }];
        let log = export(&run);
        let slots = [Module::Posix, Module::DxtPosix].map(|it| log.header().slot(it).unwrap());
        assert_eq!(slots.map(|slot| slot.partial), [is_partial; 2]);
    }
}

#[test]
fn more_segments_than_memory_holds_keep_their_order_and_stacks() {
    const EACH: u64 = 280_000;
    let mut run = Run::new(&[None]);
    run.catalog.run.stacks = true;
    run.catalog.stacks = [false, true]
        .map(|cut| Stack {
            cut,
            ..Stack::default()
        })
        .into();
    let calls = [run.call(0, WRITE, "/f"), run.call(0, READ, "/f")];
    for block in 0..EACH / 4000 {
        run.add((8000 * block..8000 * (block + 1)).map(|n| Event {
            start_ns: 1000 * n,
            offset: Some(n),
            stack: Some(StackId((n % 3 == 0).into())),
            ..calls[n as usize % 2]
        }));
    }
    let log = export(&run);
    let offsets = || (0..2).flat_map(|way| (0..EACH).map(move |n| 2 * n + way));
    assert!(
        segments(&log)
            .iter()
            .map(|it| it.offset as u64)
            .eq(offsets())
    );
    let trailer = log.trailer().unwrap().unwrap();
    let stacks = Vec::from_iter(trailer.stacks.iter());
    let cuts = (trailer.posix.starting_at(0)).map(|id| stacks[id.unwrap() as usize].cut);
    assert!(cuts.eq(offsets().map(|n| n % 3 == 0)));
}

fn extreme() -> impl Strategy<Value = u64> {
    prop_oneof![0..3_u64, 0..SECOND, any::<u64>(), u64::MAX - 2..]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// A log is not trusted, so no number in it may overflow a counter.
    #[test]
    fn any_calls_give_a_log_that_counts_every_posix_transfer(
        calls in proptest::collection::vec((
            0..2_u32,
            proptest::sample::select(Layer::ALL),
            prop_oneof![Just(Op::Read), Just(Op::Write), proptest::sample::select(Op::ALL)],
            proptest::array::uniform5(extreme()),
        ), 1..40),
    ) {
        let mut run = Run::new(&[Some(0), Some(1)]);
        run.catalog.run.stacks = true;
        let mut transfers = 0;
        for (process, layer, op, [start_ns, duration_ns, offset, bytes, buffered_calls]) in calls {
            transfers += i64::from(matches!(layer, Layer::Posix | Layer::IoUring) && matches!(op, Op::Read | Op::Write));
            let call = run.call(process, (op.name(), layer, op), "/f");
            let duration_ns = Some(duration_ns.min(u64::MAX - start_ns));
            run.add([Event { start_ns, duration_ns, offset: Some(offset), bytes: Some(bytes), buffered_calls, ..call }]);
        }
        let log = export(&run);
        let files = counters(&log, Module::Posix);
        let counted = files.iter().map(|it| it.integers[posix::READS] + it.integers[posix::WRITES]);
        prop_assert_eq!(counted.sum::<i64>(), transfers);
        prop_assert_eq!(segments(&log).len() as i64, transfers);
        prop_assert!(heatmaps(&log).iter().all(|it| it.read.len() <= 200));
    }
}
