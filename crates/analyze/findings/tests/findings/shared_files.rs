//! Stripes, aggregators and holes, each from events and from the counters of the same job.

use wakeline_model::{
    FileCounters, Layer, ParentCall, PathId, ProcessId, RankBalance, RankShare, StripeComponent,
    Striping,
};
use wakeline_summary::{Amount, Finding};

use crate::counters::transfers;
use crate::run::{MIB, MS, Run};

const RANKS: u64 = 16;

/// Each rank is in one collective write for a second.
#[derive(Clone, Copy)]
struct Job {
    bytes: u64,
    aggregators: u64,
    /// Each aggregator's time in writes, and in the reads before them.
    writing_ms: u64,
    filling_ms: u64,
    /// Whether the kernel is given twice the bytes.
    writes_back: bool,
    request: u64,
    hosts: u64,
    stripes: Option<u64>,
}

const JOB: Job = Job {
    bytes: 1024 * MIB,
    aggregators: 1,
    writing_ms: 900,
    filling_ms: 0,
    writes_back: false,
    request: 8 * MIB,
    hosts: 1,
    stripes: None,
};

fn striped(path: u32, targets: std::ops::Range<u64>) -> Striping {
    let components = vec![StripeComponent {
        extent: 0..u64::MAX,
        stripe_bytes: MIB,
        stripes: targets.end - targets.start,
        targets: targets.collect(),
    }];
    Striping {
        path: PathId(path),
        components,
    }
}

impl Job {
    fn empty(self) -> Run {
        let mut run = Run::of_ranks(RANKS as u32);
        for (rank, process) in (0..).zip(&mut run.catalog.processes) {
            process.host = format!("node{}", rank % self.hosts);
        }
        (run.catalog.stripes).extend(self.stripes.map(|count| striped(0, 0..count)));
        run
    }

    fn requests(self) -> u64 {
        self.bytes / self.aggregators / self.request * (1 + u64::from(self.writes_back))
    }

    fn traced(self) -> Run {
        let (mut run, requests) = (self.empty(), self.requests());
        for rank in 0..RANKS {
            run.thread(rank as u32, |thread| {
                let own = self.bytes / RANKS;
                let outer = thread.transfer("MPI_File_write_all", rank * own, own, 1000 * MS);
                let parent = ParentCall {
                    call: outer.call,
                    number: 1,
                };
                let parents = outer.parents.with(Layer::MpiIo, Some(parent));
                (outer.parents, thread.now_ns) = (parents, 0);
                for number in (0..requests).filter(|_| rank < self.aggregators) {
                    let offset = (rank * requests + number) * self.request;
                    let calls = [("pread", self.filling_ms), ("pwrite", self.writing_ms)];
                    for (name, ms) in calls.into_iter().filter(|it| it.1 > 0) {
                        thread
                            .transfer(name, offset, self.request, ms * MS / requests)
                            .parents = parents;
                    }
                }
            });
        }
        run
    }

    /// The system calls are summed over all ranks, or else each aggregator has a record.
    fn counted(self, is_summed: bool) -> Run {
        let mut run = self.empty();
        let mut outer = FileCounters::new(PathId(0), None, Layer::MpiIo);
        outer.writes = transfers(RANKS, self.bytes / RANKS, 1000 * RANKS);
        outer.writes.collective = Some(RANKS);
        run.counters.push(outer);
        let (records, each) = if is_summed {
            (1, self.aggregators)
        } else {
            (self.aggregators, 1)
        };
        for rank in 0..records {
            let process = (!is_summed).then_some(ProcessId(rank as u32));
            let mut record = FileCounters::new(PathId(0), process, Layer::Posix);
            let of = |ms: u64| transfers(self.requests() * each, self.request, ms * each);
            (record.beneath_mpiio, record.writes) = (true, of(self.writing_ms));
            record.writes.extent = Some(self.bytes);
            if self.filling_ms > 0 {
                record.reads = of(self.filling_ms);
            }
            let bytes = (record.reads.all.bytes + record.writes.all.bytes) / self.aggregators;
            let busy = self.aggregators as f64 / RANKS as f64;
            record.balance = is_summed.then_some(RankBalance {
                fastest: RankShare::default(),
                slowest: RankShare {
                    rank: 0,
                    bytes,
                    duration_ns: (self.writing_ms + self.filling_ms) * MS,
                },
                bytes_variance: Some((bytes as f64).powi(2) * busy * (1.0 - busy)),
            });
            run.counters.push(record);
        }
        run
    }

    #[track_caller]
    fn expect(self, expected: &[(&str, u64)]) -> [Vec<Finding>; 3] {
        [
            self.traced().expect(expected),
            self.counted(true).expect(expected),
            self.counted(false).expect(expected),
        ]
    }
}

#[track_caller]
fn assert_count(found: &[Vec<Finding>], key: &'static str, count: u64) {
    for findings in found {
        assert!(
            findings[0].evidence.contains(&(key, Amount::Count(count))),
            "{findings:?}"
        );
    }
}

#[test]
fn a_large_file_on_one_stripe_needs_more() {
    let job = Job {
        stripes: Some(1),
        ..JOB
    };
    let found = job.expect(&[("too_few_stripes", 875)]);
    assert_count(&found, "aggregators", 1);
    assert_count(&found, "fitting_stripes", 8);
    assert!(found[0][0].site.is_some());
    Job {
        stripes: Some(8),
        aggregators: 8,
        ..job
    }
    .expect(&[]);
    Job {
        bytes: 64 * MIB,
        ..job
    }
    .expect(&[]);
    // The calls' time is spent on something else.
    Job {
        writing_ms: 100,
        ..job
    }
    .expect(&[]);
}

#[test]
fn stripes_are_judged_though_the_aggregators_record_was_dropped() {
    let mut run = Job {
        stripes: Some(1),
        ..JOB
    }
    .counted(false);
    run.counters.truncate(1);
    run.expect(&[("too_few_stripes", 875)]);
}

#[test]
fn a_layout_that_widens_is_judged_by_the_part_that_is_used() {
    let of = |narrow_bytes| {
        let mut run = Job {
            aggregators: 8,
            stripes: Some(16),
            ..JOB
        }
        .traced();
        let parts = &mut run.catalog.stripes[0].components;
        parts.extend(striped(0, 0..1).components);
        (parts[0].extent.start, parts[1].extent.end) = (narrow_bytes, narrow_bytes);
        run.findings().iter().any(|it| it.rule == "too_few_stripes")
    };
    assert!(of(2048 * MIB) && !of(16 * MIB));
}

#[test]
fn aggregators_are_too_few_for_the_hosts_or_the_stripes() {
    let found = Job {
        hosts: 8,
        aggregators: 2,
        ..JOB
    }
    .expect(&[("too_few_aggregators", 750)]);
    assert_count(&found, "aggregators", 2);
    assert_count(&found, "fitting_aggregators", 8);
    Job {
        stripes: Some(16),
        ..JOB
    }
    .expect(&[("too_few_aggregators", 937)]);
    Job {
        hosts: 8,
        aggregators: 8,
        bytes: 4096 * MIB,
        ..JOB
    }
    .expect(&[]);
    Job {
        hosts: 8,
        writing_ms: 100,
        ..JOB
    }
    .expect(&[]);
}

#[test]
fn one_aggregator_a_host_is_enough_unless_it_is_slow_and_the_storage_often_idle() {
    JOB.expect(&[]);
    let slow = Job {
        bytes: 64 * MIB,
        ..JOB
    };
    slow.expect(&[]);
    Job {
        writing_ms: 450,
        ..slow
    }
    .expect(&[("too_few_aggregators", 450)]);
}

#[test]
fn reads_beneath_collective_writes_fill_holes_if_they_are_written_back() {
    let reading = Job {
        writing_ms: 300,
        filling_ms: 600,
        ..JOB
    };
    reading.expect(&[]);
    Job {
        writes_back: true,
        ..reading
    }
    .expect(&[("read_modify_write", 750)]);
    Job {
        writing_ms: 850,
        filling_ms: 50,
        ..JOB
    }
    .expect(&[]);
}

#[test]
fn a_part_on_every_target_is_not_judged() {
    let mut run = Job {
        stripes: Some(1),
        ..JOB
    }
    .traced();
    let part = &mut run.catalog.stripes[0].components[0];
    (part.stripes, part.targets) = (u16::MAX.into(), Vec::new());
    run.expect(&[]);
}

#[test]
fn a_rank_that_is_the_slowest_in_many_files_takes_their_sum() {
    let mut run = Run::of_ranks(RANKS as u32);
    for file in 0..6 {
        let mut record = FileCounters::new(PathId(file), None, Layer::Posix);
        record.writes = transfers(1, MIB, 100);
        let slowest = RankShare {
            rank: file % 2,
            bytes: MIB,
            duration_ns: 100 * MS,
        };
        record.balance = Some(RankBalance {
            fastest: RankShare::default(),
            slowest,
            bytes_variance: None,
        });
        run.counters.push(record);
    }
    run.catalog.run.duration_ns = Some(1000 * MS);
    let filter = wakeline_summary::Filter::default();
    let mut summarizer = wakeline_summary::Summarizer::new(&filter);
    summarizer.add(b"job", &run, &|_| {});
    assert_eq!(summarizer.finish().runs[0].time.unwrap().io_ns(), 300 * MS);
}

#[test]
fn ranks_that_each_write_small_pieces_were_not_aggregated() {
    let job = Job {
        aggregators: RANKS,
        bytes: 16 * MIB,
        request: 64 << 10,
        stripes: Some(8),
        ..JOB
    };
    job.expect(&[("no_aggregation", 847)]);
    Job {
        request: MIB,
        ..job
    }
    .expect(&[]);
}

#[test]
fn the_fastest_rank_of_a_collective_record_came_late() {
    let of = |writing_ms, bytes| {
        let mut run = Job { writing_ms, ..JOB }.counted(true);
        let share = |rank, ms| RankShare {
            rank,
            bytes,
            duration_ns: ms * MS,
        };
        run.counters[0].balance = Some(RankBalance {
            fastest: share(5, 100),
            slowest: share(0, 1060),
            bytes_variance: None,
        });
        run
    };
    let found = of(100, 64 * MIB).expect(&[("late_rank", 900)]);
    assert!(found[0].evidence.contains(&("rank", Amount::Rank(5))));
    // It left the work to the aggregator, or had none.
    of(900, 64 * MIB).expect(&[]);
    of(100, 0).expect(&[]);
}

#[test]
fn small_independent_calls_beside_an_hdf5_files_data_are_its_metadata() {
    let of = |name: &[u8]| {
        let mut run = JOB.counted(true);
        run.catalog.paths.set(0, name);
        for record in &mut run.counters {
            record.reads = transfers(16_000, 500, 8000);
            (record.reads.consecutive, record.balance) = (Some(0), None);
        }
        run
    };
    of(b"/d/out.h5").expect(&[("independent_metadata", 446)]);
    assert_eq!(of(b"/d/out").findings()[0].rule, "independent_mpiio");
}

#[test]
fn a_slow_target_is_named_if_all_its_files_are_slow() {
    let of = |is_slow: fn(u32) -> bool| {
        let mut run = JOB.empty();
        for rank in 0..RANKS as u32 {
            let target = u64::from(rank % 4);
            run.catalog.stripes.push(striped(rank, target..target + 1));
            run.thread(rank, |thread| {
                thread.file = rank;
                thread.in_order("pwrite", 50, MIB, if is_slow(rank) { 20 * MS } else { MS });
            });
        }
        let found = run.findings();
        assert_eq!(found[0].rule, "straggler");
        found[0]
            .evidence
            .iter()
            .find(|it| it.0 == "target")
            .map(|it| it.1.value())
    };
    assert_eq!(of(|rank| rank % 4 == 2), Some(2));
    assert_eq!(of(|rank| rank == 6), None);
}
